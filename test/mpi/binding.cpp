// Binding, on described machines of 2 sockets with 4 cores each.
#include "mpi/world.hpp"
#include "topology/assign.hpp"
#include "topology/machine.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace sheaf::test {
namespace {

// The first half of the GPUs are on socket 0.
std::string address_of(int gpu, int gpus) {
    return "0000:" + std::to_string((gpu < gpus / 2 ? 10 : 80) + gpu) + ":00.0";
}

// While it lives, hwloc sees such a machine.
class Described {
public:
    explicit Described(int gpus)
        : path_(std::filesystem::temp_directory_path() /
                ("machine-" + std::to_string(getpid()) + ".xml")) {
        const auto object = [](const char *type, int index, unsigned cpus, unsigned nodes) {
            std::ostringstream text;
            text << "<object type=\"" << type << "\" os_index=\"" << index << std::hex;
            for (const char *which : {"", "complete_"})
                text << "\" " << which << "cpuset=\"0x" << cpus << "\" " << which << "nodeset=\"0x"
                     << nodes;
            return text.str() + '"';
        };
        std::ofstream file(path_);
        file << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM "
                "\"hwloc2.dtd\">\n<topology version=\"2.0\">\n"
             << object("Machine", 0, 0xFF, 3) << ">\n";
        for (int socket = 0; socket < 2; ++socket) {
            const unsigned cpus = 0xFU << 4 * socket, node = 1U << socket;
            file << object("Package", socket, cpus, node) << ">\n"
                 << object("NUMANode", socket, cpus, node) << "/>\n";
            for (int cpu = 4 * socket; cpu < 4 * socket + 4; ++cpu)
                file << object("PU", cpu, 1U << cpu, node) << "/>\n";
            file << R"(<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[)"
                 << (socket == 0 ? "10-7f" : "80-ff") << "]\">\n";
            for (int gpu = socket * gpus / 2; gpu < (socket + 1) * gpus / 2; ++gpu)
                file << R"(<object type="PCIDev" pci_busid=")" << address_of(gpu, gpus)
                     << R"(" pci_type="0302 [10de:2330] [10de:16c1] a1"/>)" << '\n';
            file << "</object>\n</object>\n";
        }
        file << "</object>\n</topology>\n";
        setenv("HWLOC_XMLFILE", path_.c_str(), 1);
    }
    Described(const Described &) = delete;
    Described &operator=(const Described &) = delete;
    ~Described() {
        unsetenv("HWLOC_XMLFILE");
        unlink(path_.c_str());
    }

private:
    std::filesystem::path path_;
};

struct Rank {
    const char *cpus;
    std::vector<int> visible{}; // all if empty
};

// The GPU of each rank, by the machine's own numbers.
std::vector<int> bound(int gpus, std::vector<Rank> ranks) {
    const Described described(gpus);
    std::vector<std::vector<topology::Sighting>> sightings;
    for (Rank &rank : ranks) {
        for (int gpu = 0, all = rank.visible.empty() ? gpus : 0; gpu < all; ++gpu)
            rank.visible.push_back(gpu);
        const topology::Machine machine(rank.cpus);
        auto &seen = sightings.emplace_back();
        for (const int gpu : rank.visible) {
            address_of(gpu, gpus).copy(seen.emplace_back().pci_address.data(), 15);
            seen.back().distance = machine.distance_to(seen.back().pci_address.data());
        }
    }
    std::vector<int> chosen = topology::assign(sightings);
    for (size_t rank = 0; rank < ranks.size(); ++rank)
        chosen[rank] = ranks[rank].visible.at(static_cast<size_t>(chosen[rank]));
    return chosen;
}

class Binding : public testing::Test {
    void SetUp() override {
        if (!topology::available())
            GTEST_SKIP() << "built without hwloc";
    }
};

using Gpus = std::vector<int>;

TEST_F(Binding, GivesEachRankAGpuOfItsSocket) {
    EXPECT_EQ(bound(4, {{"0"}, {"4"}, {"1"}, {"5"}}), (Gpus{0, 2, 1, 3}));
    EXPECT_EQ(bound(8, {{"4-7"}, {"0-3"}}), (Gpus{4, 1}));
    EXPECT_EQ(bound(8, {{"7"}, {"6"}, {"5"}, {"4"}, {"3"}, {"2"}, {"1"}, {"0"}}),
              (Gpus{4, 5, 6, 7, 0, 1, 2, 3}));
}

TEST_F(Binding, SpreadsEvenlyBeforeItKeepsNear) {
    EXPECT_EQ(bound(4, {{"0"}, {"1"}, {"2"}, {"3"}, {"4"}, {"5"}, {"6"}, {"7"}}),
              (Gpus{0, 0, 1, 1, 2, 2, 3, 3}));
    EXPECT_EQ(bound(4, std::vector<Rank>(4, {"0-3"})), (Gpus{0, 1, 2, 3}));
    EXPECT_EQ(bound(4, {{"0-7"}, {"0-7"}, {"0"}, {"1"}}), (Gpus{2, 3, 0, 1}));
}

TEST_F(Binding, MatchesVisibleDevicesByTheirAddress) {
    EXPECT_EQ(bound(4, {{"0", {3, 0}}, {"4", {3, 0}}}), (Gpus{0, 3}));
    EXPECT_EQ(bound(8, {{"0", {0, 1}}, {"1", {0}}, {"2", {6}}}), (Gpus{1, 0, 6}));
}

// Ranks number the same GPUs differently, as under CUDA_VISIBLE_DEVICES.
TEST(Bind, SelectsADeviceThatNoOtherRankHasWhileThereAreEnough) {
    const Described described(8);
    for (int device = 0; device < 8; ++device)
        mock().pci_addresses.push_back(address_of((3 * device + world().rank) % 8, 8));
    int device = -1;
    check(sheaf_bind_device_f(FORTRAN_HANDLE(Comm, MPI_COMM_WORLD), &device));
    mock().pci_addresses.clear();
    EXPECT_EQ(std::exchange(mock().current, rig().device), device);
    for (int gpu = 0; gpu < 8; ++gpu) {
        const bool mine = (3 * device + world().rank) % 8 == gpu;
        const int holder = largest_of_all(mine ? world().rank : -1);
        EXPECT_TRUE(!mine || holder == world().rank);
    }
}

TEST(BindOnTwoGpus, RanksShareThemEvenlyAndThenExchange) {
    mock().pci_addresses = {"0000:f1:00.0", "0000:f2:00.0"};
    const int usual = std::exchange(rig().device, bind_device(MPI_COMM_WORLD));
    EXPECT_EQ(mock().current, 2 * world().rank / world().size);
    {
        const Ring ring(1000);
        ring.exchange.run();
        EXPECT_TRUE(ring.delivered());
    }
    mock().pci_addresses.clear();
    mock().current = rig().device = usual;
}

} // namespace
} // namespace sheaf::test

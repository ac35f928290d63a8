#include "tools/bench/mpi_types.hpp"

namespace sheaf::bench {
namespace {

MPI_Datatype named(sheaf_type element) {
    return element == SHEAF_DOUBLE  ? MPI_DOUBLE
           : element == SHEAF_FLOAT ? MPI_FLOAT
           : element == SHEAF_INT32 ? MPI_INT
           : element == SHEAF_INT8  ? MPI_CHAR
                                    : MPI_BYTE;
}

} // namespace

Datatype datatype_of(const Recipe &recipe) {
    if (recipe.step == Recipe::Step::builtin)
        return std::make_shared<MPI_Datatype>(named(recipe.element));
    std::vector<Datatype> owned;
    std::vector<MPI_Datatype> inner;
    inner.reserve(recipe.inner.size());
    for (const Recipe &member : recipe.inner)
        inner.push_back(*owned.emplace_back(datatype_of(member)));
    std::vector<std::vector<int>> n;
    n.reserve(recipe.numbers.size());
    for (const auto &numbers : recipe.numbers)
        n.emplace_back(numbers.begin(), numbers.end());
    const auto length = static_cast<int>(n.back().size());

    MPI_Datatype made = MPI_DATATYPE_NULL;
    switch (recipe.step) {
    case Recipe::Step::vector:
        check_mpi(MPI_Type_vector(n[0][0], n[0][1], n[0][2], inner[0], &made));
        break;
    case Recipe::Step::hvector:
        check_mpi(MPI_Type_create_hvector(n[0][0], n[0][1], n[0][2], inner[0], &made));
        break;
    case Recipe::Step::indexed:
        check_mpi(MPI_Type_indexed(length, n[0].data(), n[1].data(), inner[0], &made));
        break;
    case Recipe::Step::indexed_block:
        check_mpi(MPI_Type_create_indexed_block(length, n[0][0], n[1].data(), inner[0], &made));
        break;
    case Recipe::Step::structure:
        check_mpi(MPI_Type_create_struct(length, n[0].data(), recipe.numbers[1].data(),
                                         inner.data(), &made));
        break;
    case Recipe::Step::subarray:
        check_mpi(MPI_Type_create_subarray(length, n[0].data(), n[1].data(), n[2].data(),
                                           MPI_ORDER_C, inner[0], &made));
        break;
    default:
        check_mpi(MPI_Type_create_resized(inner[0], n[0][0], n[0][1], &made));
    }
    check_mpi(MPI_Type_commit(&made));
    return {new MPI_Datatype(made), [](MPI_Datatype *type) {
                MPI_Type_free(type); // MPI's default handler ends the program on an error
                delete type;
            }};
}

} // namespace sheaf::bench

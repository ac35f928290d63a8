EXTRA_DIST += src/mpi/probe.sh

## Apart from the core, so that what needs no MPI can link without one.
if HAVE_MPI
include_HEADERS += include/sheaf_mpi.h include/sheaf_mpi.hpp
mpiincludedir = $(pkgincludedir)/mpi
mpiinclude_HEADERS = include/sheaf/mpi/grid.h include/sheaf/mpi/pattern.h
libsheaf_la_LIBADD += libranks.la $(MPI_LIBS)
noinst_LTLIBRARIES += libranks.la
libranks_la_LIBTOOLFLAGS = $(libcore_la_LIBTOOLFLAGS)
libranks_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
libranks_la_CXXFLAGS = $(libcore_la_CXXFLAGS)
libranks_la_LIBADD = -ldl
nodist_libranks_la_SOURCES = unity/libranks_la.cpp
libranks_la_SOURCES =
EXTRA_libranks_la_SOURCES = \
	src/api/mpi/exchanges.cpp \
	src/api/mpi/grids.cpp \
	src/api/mpi/handle.hpp \
	src/api/mpi/patterns.cpp \
	src/api/mpi/requests.cpp \
	src/api/mpi/requests.hpp \
	src/api/mpi/types/contents.cpp \
	src/api/mpi/types/contents.hpp \
	src/api/mpi/types/import.cpp \
	src/api/mpi/types/import.hpp \
	src/api/mpi/types/named.cpp \
	src/api/mpi/types/named.hpp \
	src/mpi/awareness.cpp \
	src/mpi/bind.cpp \
	src/mpi/bind.hpp \
	src/mpi/channel.cpp \
	src/mpi/channel.hpp \
	src/mpi/exchange/cartesian.cpp \
	src/mpi/exchange/cartesian.hpp \
	src/mpi/exchange/changes.cpp \
	src/mpi/exchange/exchange.cpp \
	src/mpi/exchange/exchange.hpp \
	src/mpi/exchange/halo.cpp \
	src/mpi/exchange/halo.hpp \
	src/mpi/exchange/match.cpp \
	src/mpi/exchange/match.hpp \
	src/mpi/exchange/pack_plan.cpp \
	src/mpi/exchange/pack_plan.hpp \
	src/mpi/exchange/packed_moves.cpp \
	src/mpi/exchange/packed_moves.hpp \
	src/mpi/exchange/steps.cpp \
	src/mpi/exchange/steps.hpp \
	src/mpi/grid/arguments.cpp \
	src/mpi/grid/arguments.hpp \
	src/mpi/grid/cyclic_axis.hpp \
	src/mpi/grid/distribution.cpp \
	src/mpi/grid/distribution.hpp \
	src/mpi/grid/executor.cpp \
	src/mpi/grid/executor.hpp \
	src/mpi/grid/grid.cpp \
	src/mpi/grid/grid.hpp \
	src/mpi/grid/panel_exchange.cpp \
	src/mpi/grid/panel_exchange.hpp \
	src/mpi/grid/redistribution.cpp \
	src/mpi/grid/redistribution.hpp \
	src/mpi/grid/step.hpp \
	src/mpi/grid/summa.cpp \
	src/mpi/grid/summa.hpp \
	src/mpi/grid/traffic.cpp \
	src/mpi/grid/traffic.hpp \
	src/mpi/grid/workspace.cpp \
	src/mpi/grid/workspace.hpp \
	src/mpi/group.cpp \
	src/mpi/group.hpp \
	src/mpi/message.cpp \
	src/mpi/message.hpp \
	src/mpi/pattern/arrays.cpp \
	src/mpi/pattern/arrays.hpp \
	src/mpi/pattern/call_plans.cpp \
	src/mpi/pattern/call_plans.hpp \
	src/mpi/pattern/entries.cpp \
	src/mpi/pattern/entries.hpp \
	src/mpi/pattern/forest.cpp \
	src/mpi/pattern/forest.hpp \
	src/mpi/pattern/ids.cpp \
	src/mpi/pattern/ids.hpp \
	src/mpi/pattern/pattern.cpp \
	src/mpi/pattern/pattern.hpp \
	src/mpi/pattern/pattern_channel.cpp \
	src/mpi/pattern/pattern_channel.hpp \
	src/mpi/progress.cpp \
	src/mpi/progress.hpp \
	src/mpi/progress_thread.cpp \
	src/mpi/progress_thread.hpp \
	src/mpi/request.cpp \
	src/mpi/request.hpp \
	src/mpi/runtime.cpp \
	src/mpi/runtime.hpp \
	src/mpi/step_order.cpp \
	src/mpi/step_order.hpp \
	src/mpi/stream_watch.cpp \
	src/mpi/stream_watch.hpp \
	src/mpi/transport/buffer_set.cpp \
	src/mpi/transport/buffer_set.hpp \
	src/mpi/transport/direct_buffers.cpp \
	src/mpi/transport/direct_buffers.hpp \
	src/mpi/transport/failure_state.cpp \
	src/mpi/transport/failure_state.hpp \
	src/mpi/transport/flag_slot.cpp \
	src/mpi/transport/flag_slot.hpp \
	src/mpi/transport/ipc.cpp \
	src/mpi/transport/link.hpp \
	src/mpi/transport/links.cpp \
	src/mpi/transport/links.hpp \
	src/mpi/transport/message_buffer.cpp \
	src/mpi/transport/message_buffer.hpp \
	src/mpi/transport/mpi.cpp \
	src/mpi/transport/nccl.cpp \
	src/mpi/transport/nccl.hpp \
	src/mpi/transport/pipeline.cpp \
	src/mpi/transport/pipeline.hpp \
	src/mpi/transport/segment.cpp \
	src/mpi/transport/segment.hpp \
	src/mpi/transport/self.cpp \
	src/mpi/transport/shm.cpp
endif

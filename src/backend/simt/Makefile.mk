## A host-only build needs these only to test them.
simt_sources = \
	src/backend/simt/access.hpp \
	src/backend/simt/atomic.hpp \
	src/backend/simt/element.hpp \
	src/backend/simt/fold.hpp \
	src/backend/simt/index_map.hpp \
	src/backend/simt/choose.cpp \
	src/backend/simt/choose.hpp \
	src/backend/simt/combine.hpp \
	src/backend/simt/descriptor.cpp \
	src/backend/simt/descriptor.hpp \
	src/backend/simt/job.hpp \
	src/backend/simt/lookup.hpp \
	src/backend/simt/maps.cpp \
	src/backend/simt/maps.hpp \
	src/backend/simt/members.cpp \
	src/backend/simt/members.hpp \
	src/backend/simt/misaligned_permute.hpp \
	src/backend/simt/narrow.hpp \
	src/backend/simt/ordered.hpp \
	src/backend/simt/patch.hpp \
	src/backend/simt/permute.hpp \
	src/backend/simt/realign.hpp \
	src/backend/simt/segmented.hpp \
	src/backend/simt/table.cpp \
	src/backend/simt/table.hpp \
	src/backend/simt/tile.hpp \
	src/backend/simt/tile_table.cpp \
	src/backend/simt/tile_table.hpp \
	src/backend/simt/transform.hpp \
	src/backend/simt/transpose.hpp \
	src/backend/simt/transposes.cpp \
	src/backend/simt/transposes.hpp \
	src/backend/simt/view.hpp \
	src/backend/simt/word.hpp \
	src/backend/simt/words.hpp

if HAVE_SIMT
EXTRA_libcore_la_SOURCES += $(simt_sources)
endif

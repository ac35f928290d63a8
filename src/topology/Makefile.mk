## Not on the convenience library, from which Libtool would not pass a run path on.
libsheaf_la_LIBADD += $(HWLOC_LIBS)
EXTRA_libextras_la_SOURCES += \
	src/topology/assign.cpp \
	src/topology/assign.hpp \
	src/topology/machine.hpp
if HAVE_HWLOC
EXTRA_libextras_la_SOURCES += src/topology/hwloc.cpp
else
EXTRA_libextras_la_SOURCES += src/topology/flat.cpp
endif

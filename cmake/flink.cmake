# libcalve_flink.so, which the Flink connector loads. It takes jni.h from the test environment's JDK, so it is built only
# when asked for.
set_target_properties(calve_flink PROPERTIES EXCLUDE_FROM_ALL ON)
target_include_directories(calve_flink SYSTEM PRIVATE $ENV{CALVE_JDK}/include $ENV{CALVE_JDK}/include/linux)
target_link_options(calve_flink PRIVATE LINKER:--no-undefined)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tests/environment.yml tests/requirements.txt)

cmake_minimum_required(VERSION 3.18)
project(qtrail VERSION 0.2.0 LANGUAGES C)

set(QTRAIL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(QTRAIL_TESTS "Build the unit tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build folder has the shape of an installation, so one relative path finds the plugin in both.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
	-Wno-missing-field-initializers -Wno-format-truncation -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)
include_directories(include src)
if(QTRAIL_SANITIZE)
	add_compile_options(-fsanitize=${QTRAIL_SANITIZE} -fno-sanitize-recover=all)
	add_link_options(-fsanitize=${QTRAIL_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET libzstd libxxhash libelf libdw libbpf capstone jansson libxml-2.0
	libutf8proc)
pkg_check_modules(PACKERS REQUIRED IMPORTED_TARGET zlib liblzma)
find_package(BZip2 REQUIRED)
find_library(IBERTY iberty REQUIRED)
set(library_deps PkgConfig::DEPS ${IBERTY} PkgConfig::PACKERS BZip2::BZip2 Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|plugin)/")
set(page ${PROJECT_SOURCE_DIR}/src/tools/report/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*)
add_custom_command(OUTPUT page.c DEPENDS ${page_files} cmake/embed.cmake VERBATIM
	COMMAND ${CMAKE_COMMAND} -DFOLDER=${page} -DOUTPUT=page.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_library(objects OBJECT ${library_sources} page.c)
target_link_libraries(objects PUBLIC ${library_deps})
set_source_files_properties(src/base/error.c PROPERTIES
	COMPILE_DEFINITIONS QTRAIL_VERSION="${PROJECT_VERSION}")

add_library(static STATIC $<TARGET_OBJECTS:objects>)
add_library(shared SHARED $<TARGET_OBJECTS:objects>)
target_link_libraries(static PUBLIC ${library_deps})
target_link_libraries(shared PRIVATE ${library_deps})

add_subdirectory(src/plugin)
add_dependencies(shared plugin)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
if(cli_sources)
	add_executable(qtrail ${cli_sources})
	target_link_libraries(qtrail PRIVATE shared Threads::Threads ${CMAKE_DL_LIBS})
endif()

include(cmake/package.cmake)

if(QTRAIL_TESTS)
	enable_testing()
	add_subdirectory(tests/unit)
	add_subdirectory(tests/e2e/tools)
	add_subdirectory(tests/fuzz)
endif()

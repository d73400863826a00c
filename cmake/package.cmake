# The library as others use it. The build folder and an installation have one shape, and nothing in
# them names its own place, so the same files serve both.
include(CMakePackageConfigHelpers)
set(lib ${PROJECT_BINARY_DIR}/lib)
set(SOVERSION 0)

set_target_properties(shared PROPERTIES OUTPUT_NAME qtrail VERSION ${PROJECT_VERSION}
	SOVERSION ${SOVERSION} LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/qtrail.map)
target_link_options(shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/qtrail.map)

# One object whose inner names are local, so that they cannot clash with a program's own.
set_target_properties(static PROPERTIES OUTPUT_NAME qtrail-internal)
add_custom_command(OUTPUT ${lib}/libqtrail.a DEPENDS static
	COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:static> -o qtrail.o
	COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=qt_* --localize-hidden qtrail.o
	COMMAND ${CMAKE_COMMAND} -E rm -f ${lib}/libqtrail.a
	COMMAND ${CMAKE_AR} rcs ${lib}/libqtrail.a qtrail.o
	VERBATIM)
add_custom_target(archive ALL DEPENDS ${lib}/libqtrail.a)

set(private_libraries ${DEPS_LIBRARIES} ${PACKERS_LIBRARIES} iberty bz2 pthread ${CMAKE_DL_LIBS} m)
list(JOIN private_libraries " -l" private_flags)
string(PREPEND private_flags -l)
configure_file(${CMAKE_CURRENT_LIST_DIR}/qtrail.pc.in ${lib}/pkgconfig/qtrail.pc @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/qtrailConfig.cmake.in
	${lib}/cmake/qtrail/qtrailConfig.cmake @ONLY)
write_basic_package_version_file(${lib}/cmake/qtrail/qtrailConfigVersion.cmake
	COMPATIBILITY SameMajorVersion)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

set_target_properties(qtrail PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS qtrail shared RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(FILES ${lib}/libqtrail.a DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY ${lib}/pkgconfig ${lib}/cmake DESTINATION lib)
# Whatever the umask of the checkout was, everyone can read what is installed, and run its scripts.
set(scripts_run PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
	WORLD_READ WORLD_EXECUTE)
install(DIRECTORY qemu DESTINATION lib/qtrail ${scripts_run})
install(DIRECTORY scripts DESTINATION lib/qtrail FILES_MATCHING PATTERN __pycache__ EXCLUDE ${scripts_run})
# The script of `make demo` works only in a checkout.
install(DIRECTORY docs/ examples LICENSES DESTINATION share/doc/qtrail PATTERN run.sh EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/qtrail)
install(DIRECTORY python/qtrail DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)

include(${CMAKE_CURRENT_LIST_DIR}/manual.cmake)

# Man pages and completion for shells, in the build folder's share/ as in an installation's.
set(share ${PROJECT_BINARY_DIR}/share)
set(packaging ${PROJECT_SOURCE_DIR}/packaging)

find_program(LOWDOWN lowdown)
if(LOWDOWN)
	file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
	add_custom_command(OUTPUT ${share}/man/man1/qtrail.1 DEPENDS ${pages} ${packaging}/man.sh
		COMMAND ${packaging}/man.sh ${PROJECT_VERSION} ${share}/man VERBATIM)
	add_custom_target(manual ALL DEPENDS ${share}/man/man1/qtrail.1)
else()
	install(CODE [[message(WARNING "There are no man pages, because lowdown was not found")]])
endif()

set(completion ${packaging}/complete.sh ${packaging}/complete-bash.sh ${packaging}/complete.zsh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${completion})
file(READ ${packaging}/complete.sh common)
file(READ ${packaging}/complete-bash.sh bash)
file(READ ${packaging}/complete.zsh zsh)
file(WRITE ${share}/bash-completion/completions/qtrail "${common}${bash}")
file(WRITE ${share}/zsh/site-functions/_qtrail "#compdef qtrail\n${common}${zsh}")

install(DIRECTORY ${share}/ DESTINATION share)

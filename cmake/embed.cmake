# Turns the report's page into C, with its style and scripts inside it:
#   cmake -DFOLDER=src/tools/report/page -DOUTPUT=page.c -P embed.cmake
file(READ ${FOLDER}/page.html page)

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.css ${FOLDER}/*.js)
foreach(name ${names})
	file(READ ${FOLDER}/${name} text)
	string(REPLACE "<link rel=\"stylesheet\" href=\"${name}\">" "<style>\n${text}</style>" page "${page}")
	string(REPLACE "<script src=\"${name}\"></script>" "<script>\n${text}</script>" page "${page}")
endforeach()

string(REGEX REPLACE "@DATA@.*" "" head "${page}")
string(REGEX REPLACE ".*@DATA@" "" tail "${page}")
set(code "")
foreach(part head tail)
	string(HEX "${${part}}" hex)
	string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
	string(APPEND code "const char report_page_${part}[] = \"${escaped}\";\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")

# Sets PAGE_FILES to all that the web page is made of: web/, and uPlot, which draws its charts.
#
# A build needs web/ and one of these two:
# - npm on PATH, which fetches uPlot once for each build folder, from its cache or the registry of the user's settings;
# - -DGPUMETER_UPLOT=DIR, an unpacked uplot package, such as node_modules/uplot or build/uplot/package. That is the way
#   for an image, package or cross build with no npm or no network.
# The program needs none of this at run time. Whatever ships it should also ship ${UPLOT_LICENSE} (MIT), which the
# program serves as /assets/uPlot.LICENSE.txt.
set(GPUMETER_UPLOT "" CACHE PATH "An unpacked uplot package from npm; without it, npm fetches one")
set(UPLOT_VERSION 1.6.32) # package.json has the same, for the type checker
set(UPLOT_SHA256 4b8a8191e425658e3ea8c8c1314b0fc679c861ee3a1af2b20c7b16ba50b5133d)

function(fetch_uplot folder)
  set(archive ${folder}/uplot-${UPLOT_VERSION}.tgz)
  set(instead "or unpack uplot ${UPLOT_VERSION} from npm into a folder and pass -DGPUMETER_UPLOT=FOLDER to cmake.")
  if(NOT EXISTS ${archive})
    find_program(NPM npm NO_CMAKE_FIND_ROOT_PATH)
    if(NOT NPM)
      message(FATAL_ERROR "The web page needs uPlot, and there is no npm to fetch it. Install npm, ${instead}")
    endif()
    file(MAKE_DIRECTORY ${folder})
    execute_process(COMMAND ${NPM} pack --prefer-offline --loglevel=error uplot@${UPLOT_VERSION}
      WORKING_DIRECTORY ${folder} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE why)
    if(failed)
      message(FATAL_ERROR "npm could not fetch uPlot for the web page. Mend that, ${instead}\n${why}")
    endif()
  endif()
  file(SHA256 ${archive} checksum)
  if(NOT checksum STREQUAL UPLOT_SHA256)
    file(REMOVE ${archive})
    message(FATAL_ERROR "The uPlot that npm fetched has the SHA-256 ${checksum}, not ${UPLOT_SHA256}. "
      "Try again or with another registry, ${instead}")
  endif()
  execute_process(COMMAND ${CMAKE_COMMAND} -E tar xf ${archive} WORKING_DIRECTORY ${folder})
endfunction()

set(uplot ${GPUMETER_UPLOT})
if(NOT uplot)
  fetch_uplot(${CMAKE_BINARY_DIR}/uplot)
  set(uplot ${CMAKE_BINARY_DIR}/uplot/package)
endif()
set(uplot_files ${uplot}/dist/uPlot.iife.min.js ${uplot}/dist/uPlot.min.css)
foreach(file ${uplot_files} ${uplot}/LICENSE)
  if(NOT EXISTS ${file})
    message(FATAL_ERROR "There is no ${file}. GPUMETER_UPLOT must name the folder with uPlot's package.json.")
  endif()
endforeach()
set(UPLOT_LICENSE ${CMAKE_BINARY_DIR}/generated/uPlot.LICENSE.txt)
configure_file(${uplot}/LICENSE ${UPLOT_LICENSE} COPYONLY)

file(GLOB PAGE_FILES CONFIGURE_DEPENDS web/*.html web/*.css web/*.js web/*.svg)
list(APPEND PAGE_FILES ${uplot_files} ${UPLOT_LICENSE})

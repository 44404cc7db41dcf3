# The installed tree, and the CMake package for it and for the build tree. The two have one layout, with "lib"
# on every system, since the program finds its plugins from its own place. So the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/Schatten)
get_property(plugins GLOBAL PROPERTY SCHATTEN_BUILTIN_PLUGINS)

set_property(TARGET schatten PROPERTY INSTALL_RPATH "$ORIGIN/../lib" ${CMAKE_INSTALL_RPATH})
set_property(TARGET ${plugins} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../.." ${CMAKE_INSTALL_RPATH})
set_property(TARGET hdf5-sender PROPERTY INSTALL_RPATH "$ORIGIN/.." ${CMAKE_INSTALL_RPATH})
set_property(TARGET schatten_data schatten_host schatten_library PROPERTY INSTALL_RPATH "$ORIGIN" ${CMAKE_INSTALL_RPATH})
# Dependencies outside the system's folders, such as a conda environment's, stay where they are.
# The build has the installed search path too. CMake would otherwise pad it with an empty entry, to leave room
# for that one, and an empty entry means the working directory.
set_target_properties(schatten hdf5-sender schatten_core schatten_data schatten_host schatten_library ${plugins}
                      PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
foreach(part core data host library)
  set_target_properties(schatten_${part} PROPERTIES EXPORT_NAME ${part} SOVERSION ${PROJECT_VERSION_MAJOR})
endforeach()
# A wheel cannot hold links, and would get a second copy of each library.
if(SKBUILD)
  set(links NAMELINK_SKIP)
endif()

install(TARGETS hdf5-sender DESTINATION lib/schatten)
install(TARGETS schatten_core schatten_data schatten_host schatten_library EXPORT Schatten
        LIBRARY DESTINATION lib ${links} INCLUDES DESTINATION include)
install(TARGETS ${plugins} DESTINATION lib/schatten/plugins)
# A header that has been installed is promised to users, so each is named here.
file(STRINGS cmake/public_headers.txt headers)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cmake/public_headers.txt)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES framework/${header} DESTINATION include/schatten/${folder})
endforeach()
install(DIRECTORY experiments DESTINATION share/schatten FILES_MATCHING PATTERN "*.json")
install(DIRECTORY docs examples DESTINATION share/doc/schatten)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff DESTINATION share/doc/schatten)
install(FILES LICENSE DESTINATION share/doc/schatten RENAME copyright)

configure_file(cmake/SchattenConfig.cmake.in ${package_folder}/SchattenConfig.cmake @ONLY)
configure_file(cmake/SchattenPlugin.cmake ${package_folder}/SchattenPlugin.cmake COPYONLY)
configure_file(cmake/plugin.map ${package_folder}/plugin.map COPYONLY)
write_basic_package_version_file(${package_folder}/SchattenConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
foreach(file SchattenConfig.cmake SchattenConfigVersion.cmake SchattenPlugin.cmake plugin.map)
  install(FILES ${PROJECT_BINARY_DIR}/${package_folder}/${file} DESTINATION ${package_folder})
endforeach()
install(EXPORT Schatten NAMESPACE Schatten:: FILE SchattenTargets.cmake DESTINATION ${package_folder})
export(EXPORT Schatten NAMESPACE Schatten:: FILE ${PROJECT_BINARY_DIR}/${package_folder}/SchattenTargets.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME schatten)
set(CPACK_PACKAGE_CONTACT "The Schatten authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Trains sigmoid belief nets, Boltzmann machines and topic models from one manifest, compares
optimizers on them, and says how far each likelihood can be trusted. It includes the
Python package, and the headers and the CMake package with which plugins are built.")
# dpkg-shlibdeps finds the shared libraries. It would settle for the serial OpenBLAS, which is wrong on several
# threads, and it cannot know what building a plugin takes.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libopenblas0-pthread, libarmadillo-dev, libfmt-dev, cmake (>= 3.25), g++ (>= 4:12), make")
if(TARGET schatten_python)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", python3-numpy, python3-pandas, python3-scipy, python3-sklearn")
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "dataset-fashion-mnist, python3-torch")
include(CPack)

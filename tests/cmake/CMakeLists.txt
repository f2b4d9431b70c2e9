# Tests of qbecc as it is installed. Each runs one class or file of this folder, with one generator and one CMake.
function(qbecc_cmake_test name tests generator cmake)
    add_test(NAME cmake.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py
        --build ${PROJECT_BINARY_DIR} --generator ${generator} --cmake ${cmake} ${tests})
    set_tests_properties(cmake.${name} PROPERTIES LABELS cmake SKIP_RETURN_CODE 77 TIMEOUT 1200)
endfunction()

foreach(cmake IN ITEMS this other)
    foreach(generator IN ITEMS "Unix Makefiles" Ninja "Ninja Multi-Config")
        string(REPLACE " " - suffix "${generator}.${cmake}")
        qbecc_cmake_test(language.${suffix} language ${generator} ${cmake})
        qbecc_cmake_test(front_ends.${suffix} front_ends.Native ${generator} ${cmake})
    endforeach()
    qbecc_cmake_test(finding.${cmake} finding Ninja ${cmake})
    foreach(class IN ITEMS Riscv64 Loongarch64)
        qbecc_cmake_test(cross.${class}.${cmake} cross.${class} Ninja ${cmake})
    endforeach()
endforeach()

foreach(class IN ITEMS cross.Aarch64 cross.Windows cross.Wasm cross.Apple front_ends.Cross launchers.Ccache
        launchers.Distcc packages.Tree packages.Library packages.Debian packages.Tarball packages.Fetched manual)
    qbecc_cmake_test(${class} ${class} "Unix Makefiles" this)
endforeach()

cmake_minimum_required(VERSION 3.25)
project(m2c CXX)
include(../../common/FrontEnd.cmake)
add_front_end(m2c main.cpp scanner.cpp declarations.cpp statements.cpp expressions.cpp)

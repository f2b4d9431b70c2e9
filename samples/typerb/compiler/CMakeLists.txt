cmake_minimum_required(VERSION 3.25)
project(trbc CXX)
include(../../common/FrontEnd.cmake)
add_front_end(trbc main.cpp lexer.cpp parser.cpp checker.cpp emitter.cpp)

cmake_minimum_required(VERSION 3.25)
project(slotc CXX)
include(../../common/FrontEnd.cmake)
add_front_end(slotc main.cpp read.cpp lifetimes.cpp frame.cpp lower.cpp evaluate.cpp)

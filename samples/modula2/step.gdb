break while.mod:5
run
next
next
next
next
print (int) While_n

(* The tenth Fibonacci number. *)
MODULE Repeat;
VAR n, this, next, sum, ExitCode: LONGINT;
BEGIN
  next := 1;
  REPEAT
    sum := this + next;
    this := next;
    next := sum;
    n := n + 1
  UNTIL n = 10;
  REPEAT ExitCode := this UNTIL TRUE
END Repeat.

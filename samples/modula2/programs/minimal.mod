(* The least that a module can be. Without an ExitCode it exits with 0. *)
MODULE Minimal;
END Minimal.

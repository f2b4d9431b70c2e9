MODULE Mixed;
VAR real: REAL;
BEGIN
  real := real + 1
END Mixed.

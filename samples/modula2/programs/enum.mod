(* A traffic light, four changes after red. *)
MODULE Enum;
TYPE Light = (red, green, amber);
VAR
  light: Light;
  change: (first, second, third, fourth);
  ExitCode: INTEGER;
BEGIN
  light := red;
  FOR change := first TO fourth DO
    CASE light OF
      red:   light := green
    | green: light := amber
    | amber: light := red
    END
  END;
  IF light < amber THEN ExitCode := ORD(light) END
END Enum.

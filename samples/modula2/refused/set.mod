MODULE Set;
TYPE
  Colour = (red, green, blue);
  Colours = SET OF Colour;
END Set.

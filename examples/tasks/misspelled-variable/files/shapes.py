def area(width, height):
    return width * heigth

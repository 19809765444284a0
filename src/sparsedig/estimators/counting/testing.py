def degrees(scorer, target, width):
    return width


def evidence(scorer, target, parents):
    return None

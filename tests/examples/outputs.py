def steps(outputs):
    return [each.node() for each in outputs if not each.is_chunk()]


def chunks(outputs):
    return [each for each in outputs if each.is_chunk()]


def text_by_label(outputs):
    texts = {}
    for each in chunks(outputs):
        texts[each.node()] = texts.get(each.node(), "") + (each.chunk() or "")
    return texts

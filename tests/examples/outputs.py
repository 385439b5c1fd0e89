from saa_graph import StreamingOutput


def steps(outputs):
    return [each.node() for each in outputs if not isinstance(each, StreamingOutput)]


def chunks(outputs):
    return [each for each in outputs if isinstance(each, StreamingOutput)]


def text_by_label(outputs):
    texts = {}
    for each in chunks(outputs):
        texts[each.node()] = texts.get(each.node(), "") + each.chunk()
    return texts

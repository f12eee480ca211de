"""Evening out the ranges of a map's channels, which share one 8-bit scale once they are quantised.

A channel that is divided by a positive number where it is written, and multiplied by it where it is read, gives the
same result, through a ReLU too (Nagel et al., 2019).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from twinband.core.arrays import Array
from twinband.inference.onnx_backend import open_session

_LEAST_SHARE = 0.01
"""Of the widest channel's range. A channel that was silent on the samples is not blown up without bound."""


def equalised(model: onnx.ModelProto, samples: Sequence[Mapping[str, Array]]) -> onnx.ModelProto:
    """A copy that computes the same, with ranges from the network's inputs in `samples`."""
    model = deepcopy(model)
    values = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    links = _links(model.graph, values)

    def scale(conv: NodeProto, slot: int, factors: Array) -> None:
        """Under a name of its own, as convolutions may share their weights."""
        old, conv.input[slot] = conv.input[slot], f"{conv.output[0]}.{slot}"
        values[conv.input[slot]] = values[old] * factors.astype(np.float32)

    for (writer, readers), peaks in zip(links.values(), _peaks(model, list(links), samples), strict=True):
        factors = (peaks / (peaks.max() or 1)).clip(_LEAST_SHARE)
        # Each filter has a scale of its own. One that mixes channels pays for their evening out, so it takes half.
        if any(values[reader.input[1]].shape[1] > 1 for reader in readers):
            factors = factors**0.5
        scale(writer, 1, 1 / factors[:, None, None, None])
        if writer.input[2:]:
            scale(writer, 2, 1 / factors)
        for reader in readers:
            scale(reader, 1, factors.reshape(-1, values[reader.input[1]].shape[1], 1, 1))

    used = {name for node in model.graph.node for name in node.input}
    del model.graph.initializer[:]
    model.graph.initializer.extend(numpy_helper.from_array(each, name) for name, each in values.items() if name in used)
    return model


def _links(graph: onnx.GraphProto, values: Mapping[str, Array]) -> dict[str, tuple[NodeProto, list[NodeProto]]]:
    """The maps that one convolution writes and only plain or depthwise ones read, with the writer and the readers."""
    users = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            users[name].append(node)

    def is_conv(node: NodeProto) -> bool:
        return node.op_type == "Conv" and all(name in values for name in node.input[1:])

    links = {}
    for writer in filter(is_conv, graph.node):
        name, channels = writer.output[0], len(values[writer.input[1]])
        if [each.op_type for each in users[name]] == ["Relu"]:
            name = users[name][0].output[0]
        readers = [each for each in users[name] if each.op_type != "Shape"]
        shapes = [values[each.input[1]].shape if is_conv(each) else (0, 0) for each in readers]
        if shapes and all(len(shape) == 4 and (shape[1] == channels or shape[:2] == (channels, 1)) for shape in shapes):
            links[name] = writer, readers
    return links


def _peaks(model: onnx.ModelProto, names: Sequence[str], samples: Sequence[Mapping[str, Array]]) -> list[Array]:
    """For each named map, its channels' largest magnitudes."""
    probe = deepcopy(model)
    probe.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = open_session(probe.SerializeToString())
    seen = [[np.abs(each).max(axis=(0, 2, 3)) for each in session.run(names, sample)] for sample in samples]
    return [np.max(each, axis=0) for each in zip(*seen, strict=True)]

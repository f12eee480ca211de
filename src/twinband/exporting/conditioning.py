"""Preparing a float32 graph for 8 bits. Equalising and correcting the bias follow Nagel et al. (2019)."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto
from scipy.cluster.hierarchy import DisjointSet

from twinband.exporting.editing import Editor, Samples

_LEAST_SHARE = 0.01
"""Of the widest channel's range. A channel that was silent on the samples is not blown up without bound."""
_LEVELS = 64
"""On each side of zero, in a 7-bit filter."""
_PASSING = {"Relu": 1, "MaxPool": 1, "Resize": 1, "Add": 2}
"""Operations that a channel's positive factor passes through, and how many of their inputs are maps."""


class _Link(NamedTuple):
    """Maps that such operations join, so that their channels need the same factors."""

    maps: list[str]
    """Those of them that convolutions read."""
    writers: list[NodeProto]
    readers: list[NodeProto]


def without_norms(model: onnx.ModelProto) -> onnx.ModelProto:
    """Folds the batch norms that PyTorch had to keep, which are those after a convolution that levels share."""
    editor = Editor(model)
    uses = Counter(name for node in editor.nodes for name in node.input)
    convs = {node.output[0]: node for node in editor.nodes if editor.is_conv(node) and uses[node.output[0]] == 1}
    for norm in list(editor.nodes):
        if norm.op_type == "BatchNormalization" and (conv := convs.get(norm.input[0])):
            (filters, bias), (scale, shift, mean, variance) = editor.weights(conv), map(editor.value, norm.input[1:])
            gain = scale / np.sqrt(variance + next((each.f for each in norm.attribute if each.name == "epsilon"), 1e-5))
            editor.replace(conv, filters * gain[:, None, None, None], (bias - mean) * gain + shift)
            conv.output[0] = norm.output[0]
            editor.nodes.remove(norm)
    return editor.model()


def equalised(model: onnx.ModelProto, samples: Samples) -> onnx.ModelProto:
    """The same function, with more even ranges among a map's channels, which will share one scale.

    A channel is divided by a positive number where it is written, and multiplied by it where it is read.
    """
    editor = Editor(model)
    links = list(_links(editor))
    names = [name for link in links for name in link.maps]
    measured = editor.measure(names, samples, lambda values: np.abs(values).max(axis=1))
    for maps, writers, readers in links:
        peaks = np.max([measured[name] for name in maps], axis=(0, 1))
        factors = (peaks / (peaks.max() or 1)).clip(_LEAST_SHARE)
        # Each filter has a scale of its own. One that mixes channels pays for their evening out, so it takes half.
        if any(editor.weights(reader)[0].shape[1] > 1 for reader in readers):
            factors = factors**0.5
        for writer in writers:
            filters, bias = editor.weights(writer)
            editor.replace(writer, filters / factors[:, None, None, None], bias / factors)
        for reader in readers:
            filters, bias = editor.weights(reader)
            editor.replace(reader, filters * factors.reshape(-1, filters.shape[1], 1, 1), bias)
    return editor.model()


def rounded(model: onnx.ModelProto, names: Collection[str], samples: Samples) -> onnx.ModelProto:
    """The named convolutions' filters in 7-bit steps, with biases that make up for the mean error of rounding."""
    editor = Editor(model)
    convs = [node for node in editor.nodes if node.name in names and editor.is_conv(node)]
    measured = editor.measure(sorted({conv.input[0] for conv in convs}), samples, lambda values: values.mean(axis=1))
    for conv in convs:
        filters, bias = editor.weights(conv)
        step = (np.abs(filters).max(axis=(1, 2, 3), keepdims=True) / _LEVELS).clip(np.finfo(np.float32).tiny)
        kept = (filters / step).round() * step
        means = measured[conv.input[0]].mean(axis=0).reshape(-1, filters.shape[1])  # A row for each group.
        lost = (filters - kept).sum(axis=(2, 3)) * means.repeat(len(filters) // len(means), axis=0)
        editor.replace(conv, kept, bias + lost.sum(axis=1))
    return editor.model()


def _links(editor: Editor) -> Iterator[_Link]:
    """Only those whose maps are all written by convolutions, and read by plain or depthwise ones."""
    passing = [node for node in editor.nodes if node.op_type in _PASSING]
    groups = DisjointSet(name for node in editor.nodes for name in (*node.input, *node.output))
    for node in passing:
        for name in node.input[: _PASSING[node.op_type]]:
            groups.merge(name, node.output[0])

    others = [node for node in editor.nodes if node.op_type not in (*_PASSING, "Shape")]
    for maps in groups.subsets():
        writers = [node for node in others if maps.intersection(node.output)]
        readers = [node for node in others if maps.intersection(node.input)]
        written = {node.output[0] for node in (*writers, *passing)}
        if writers and readers and maps <= written - editor.outputs and all(map(editor.is_conv, writers + readers)):
            channels, *more = {len(editor.weights(writer)[0]) for writer in writers}
            shapes = [editor.weights(reader)[0].shape[:2] for reader in readers]
            if not more and all(shape[1] == channels or shape == (channels, 1) for shape in shapes):
                yield _Link(sorted({reader.input[0] for reader in readers}), writers, readers)

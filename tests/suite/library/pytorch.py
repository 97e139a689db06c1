"""Works out each problem on the standard input with PyTorch, and compares tilecheck's answer."""

import collections
import json
import math
import sys

import numpy
import torch
import torch.nn.functional as F


def channels_first(array):
    return array.movedim(-1, 1).contiguous()


def channels_last(array):
    return array.movedim(1, -1)


def gradient_of(function, argument, gradient):
    argument = argument.clone().requires_grad_()
    return torch.autograd.grad(function(argument), argument, gradient)[0]


def windows(problem, key):
    return [window[key] for window in problem["windows"]]


def matmul(problem, lhs, rhs, bias=0):
    activation = {
        "identity": lambda x: x,
        "relu": F.relu,
        "silu": F.silu,
        "gelu-tanh": lambda x: F.gelu(x, approximate="tanh"),
    }[problem["activation"]]
    return activation(torch.bmm(lhs, rhs) + bias)


def scaled_matmul(problem, lhs, scales, weights):
    packed = weights.numpy().astype("<u4").view(numpy.uint8)
    nibbles = numpy.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1)
    # PyTorch has no conversion from fp4, so these are the values of the OCP's specification.
    fp4 = numpy.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    values = {
        "i8": lambda: torch.from_numpy(packed).view(torch.int8),
        "i4": lambda: torch.from_numpy(nibbles << 4).view(torch.int8) >> 4,
        "e4m3": lambda: torch.from_numpy(packed).view(torch.float8_e4m3fn),
        "e2m1": lambda: torch.from_numpy(numpy.concatenate([fp4, -fp4])[nibbles]),
    }[problem["packed"]]().double()
    return F.linear(lhs, values * scales.repeat_interleave(problem["block"], 1)[:, : problem["k"]])


def routed_matmul(problem, lhs, rhs, table):
    table = table.long()
    if problem["table"] == "offsets":
        return torch.cat([rows @ matrix for rows, matrix in zip(lhs.split(table.diff().tolist()), rhs)])
    return torch.einsum("mk,ekn,me->mn", lhs, rhs, F.one_hot(table, len(rhs)).double())


def convolution(problem, bias=None, **arrays):
    arrays = {name: channels_first(array) for name, array in arrays.items()}
    options = {key: windows(problem, key) for key in ["stride", "padding", "dilation"]}
    options["groups"] = groups = problem["groups"]
    if problem["pass"] == "forward":
        out = F.conv2d(arrays["input"], arrays["weights"], bias, **options)
    elif problem["pass"] == "transposed":
        options["output_padding"] = problem["output_padding"]
        out = F.conv_transpose2d(arrays["input"], arrays["weights"], bias, **options)
    elif problem["pass"] == "input-gradient":
        shape = [problem["batch"], groups * problem["inputs"], *windows(problem, "input")]
        out = torch.nn.grad.conv2d_input(shape, arrays["weights"], arrays["gradient"], **options)
    else:
        shape = [groups * problem["outputs"], problem["inputs"], *windows(problem, "size")]
        out = torch.nn.grad.conv2d_weight(arrays["input"], shape, arrays["gradient"], **options)
    return channels_last(out)


def pooling(problem, **arrays):
    arrays = {name: channels_first(array) for name, array in arrays.items()}
    is_adaptive = problem["placement"] == "adaptive"
    slide = [windows(problem, key) for key in ["size", "stride", "padding"]]
    ceil_mode = problem["placement"] == "ceil"

    def average(image):
        if is_adaptive:
            return F.adaptive_avg_pool2d(image, problem["adaptive_extents"])
        return F.avg_pool2d(image, *slide, ceil_mode, problem["counts_padding"])

    def maximum(image):
        if is_adaptive:
            return F.adaptive_max_pool2d(image, problem["adaptive_extents"], return_indices=True)
        dilation = windows(problem, "dilation")
        return F.max_pool2d(image, *slide, dilation, ceil_mode=ceil_mode, return_indices=True)

    pooled = problem["pooled"]
    if pooled == "max-with-indices":
        return dict(zip(["out", "indices"], map(channels_last, maximum(arrays["input"]))))
    if pooled == "max":
        out = maximum(arrays["input"])[0]
    elif pooled == "average":
        out = average(arrays["input"])
    elif pooled == "max-gradient":
        out = gradient_of(lambda image: maximum(image)[0], arrays["input"], arrays["gradient"])
    else:
        shape = [problem["batch"], problem["channels"], *windows(problem, "input")]
        out = gradient_of(average, torch.zeros(shape, dtype=torch.float64), arrays["gradient"])
    return channels_last(out)


def reduction(problem, input):
    if problem["nan"] == "ignored":
        input = torch.fmax(input, torch.tensor(-math.inf))
    name = {"max": "amax", "min": "amin"}.get(problem["reduced"], problem["reduced"])
    return getattr(torch, name)(input, 1, keepdim=True)


def softmax(problem, input):
    # This is the softmax of PyTorch's attention, which gives zeros for a row that is all masked.
    return torch.ops.aten._safe_softmax(input, 1)


def layer_norm(problem, input, scale, bias):
    return F.layer_norm(input, [problem["length"]], scale, bias, problem["epsilon"])


def resize(problem, input):
    mode = {"nearest": "nearest", "linear": "bilinear", "cubic": "bicubic"}[problem["interpolation"]]
    corners = None if mode == "nearest" else problem["aligns_corners"]
    out = F.interpolate(channels_first(input), problem["output"], mode=mode, align_corners=corners)
    return channels_last(out)


def attention(problem, query, key, value, mask=None, lengths=None, pages=None):
    queries, keys = problem["queries"], problem["keys"]
    if pages is not None:
        key, value = [pool[pages.long()].transpose(1, 2).flatten(2, 3)[:, :, :keys] for pool in (key, value)]
    seen = torch.ones(len(query), queries, keys, dtype=torch.bool) if mask is None else mask.bool()
    for sequence, rows in enumerate(seen):
        length = keys if lengths is None else int(lengths[sequence])
        rows[:, length:] = False
        if problem["is_causal"]:
            rows.tril_(length - queries)
        if problem["window"] is not None:
            rows.triu_(length - queries - problem["window"] + 1)
    return F.scaled_dot_product_attention(query, key, value, seen[:, None], enable_gqa=True)


KINDS = {
    "Matmul": matmul,
    "ScaledMatmul": scaled_matmul,
    "RoutedMatmul": routed_matmul,
    "Convolution": convolution,
    "Pooling": pooling,
    "Reduction": reduction,
    "Softmax": softmax,
    "LayerNorm": layer_norm,
    "Resize": resize,
    "Attention": attention,
}


def read_arrays(shapes):
    def read(shape):
        cells = numpy.frombuffer(sys.stdin.buffer.read(8 * math.prod(shape)), "<f8")
        return torch.from_numpy(cells.reshape(shape).copy())

    return {name: read(shape) for name, shape in shapes}


def agrees(ours, theirs):
    return ours.shape == theirs.shape and torch.allclose(ours, theirs.double(), 1e-9, 1e-9, equal_nan=True)


def main():
    torch.set_num_threads(1)
    tried = collections.Counter()
    differing = collections.defaultdict(list)
    for line in sys.stdin.buffer:
        header = json.loads(line)
        inputs = read_arrays(header["inputs"])
        ours = read_arrays(header["outputs"])
        tried[header["label"]] += 1
        try:
            theirs = KINDS[header["kind"]](header["problem"], **inputs)
        except RuntimeError as error:
            differing[header["label"]].append(f"{header['problem']}: {error}")
            continue
        theirs = theirs if isinstance(theirs, dict) else {"out": theirs}
        if ours.keys() != theirs.keys() or not all(agrees(ours[name], theirs[name]) for name in ours):
            differing[header["label"]].append(header["problem"])

    print(f"PyTorch {torch.__version__}")
    for label, count in tried.items():
        print(f"{label}: {count - len(differing[label])} of {count} agree")
        for problem in differing[label][:2]:
            print(f"  not on {problem}")
    sys.exit(any(differing.values()))


main()

"""The programs that are run under many schedules. Each gives a call and NumPy's result for it."""

import numpy as np

from harness import Program
from values import Close, bilinear, box3, f32, f64, integers, reals, shifted, type_name, u8, whole

# np.pad's name for each border mode.
BORDERS = {
    "clamp": "edge",
    "wrap": "wrap",
    "mirror": "symmetric",
    "reflect": "reflect",
    "zero": "constant",
}


def convolution(border="clamp", shape=(37, 71), dtype=f32):
    """With 3 x 5 weights, so that a mix-up of the axes shows."""
    img = integers(*shape, low=0 if dtype == u8 else -99, high=200, dtype=dtype)
    weights = whole(3, 5)
    program = Program(f"""
        fn convolve(img: {type_name(img.dtype)}[h, w], weights: f32[3, 5]) -> (out: f32[h, w]) {{
          out[i, j] = sum(weights[a, b] * img.{border}[i + a - 1, j + b - 2] for a < 3, b < 5);
        }}""")
    out = sum(
        weights[a, b] * shifted(f32(img), a - 1, b - 2, mode=BORDERS[border])
        for a, b in np.ndindex(3, 5)
    )
    return program.on(img=img, weights=weights), out


def filter_1d(dtype=f32):
    x, taps = integers(1001, low=0, high=200, dtype=dtype), whole(7)
    program = Program(f"""
        fn smooth(x: {type_name(x.dtype)}[n], taps: f32[m]) -> (out: f32[n]) {{
          out[i] = sum(taps[k] * x.wrap[i + k] for k < m);
        }}""")
    return program.on(x=x, taps=taps), sum(taps[k] * np.roll(f32(x), -k) for k in range(7))


def stencil_3d(dtype=f32):
    u = integers(7, 11, 35, low=0, high=200, dtype=dtype)
    program = Program(f"""
        fn star(u: {type_name(u.dtype)}[d, h, w]) -> (out: f32[d, h, w]) {{
          out[k, i, j] = u.clamp[k - 1, i, j] + 2 * u.clamp[k, i + 1, j] - u.clamp[k, i, j - 2];
        }}""")
    v = f32(u)
    return program.on(u=u), shifted(v, -1, 0, 0) + 2 * shifted(v, 0, 1, 0) - shifted(v, 0, 0, -2)


def pipeline():
    """Each stage has its own border mode."""
    img = whole(37, 71)
    program = Program("""
        fn edges(img: f32[h, w]) -> (out: f32[h, w]) {
          let rows[i < h, j < w] = img.clamp[i, j - 1] + 2 * img[i, j] + img.clamp[i, j + 1];
          out[i, j] = rows.mirror[i + 2, j] - rows.mirror[i - 1, j + 1];
        }""")
    rows = shifted(img, 0, -1) + 2 * img + shifted(img, 0, 1)
    out = shifted(rows, 2, 0, mode="symmetric") - shifted(rows, -1, 1, mode="symmetric")
    return program.on(img=img), out


def box_twice(schedule_of_box3=""):
    img = whole(21, 45)
    program = Program(f"""
        fn box3(a: f32[h, w]) -> (b: f32[h, w]) {{
          let s[i < h, j < w] = sum(a.clamp[i, j + d] for d in -1..=1);
          b[i, j] = sum(s.clamp[i + d, j] for d in -1..=1);
        }}
        schedule box3 {{ {schedule_of_box3} }}
        fn twice(img: f32[h, w]) -> (out: f32[h, w]) {{ out = box3(box3(img)); }}""")
    return program.on(img=img), box3(box3(img))


def transpose(shape=(45, 67)):
    a = reals(*shape)
    program = Program("fn flip(a: f32[h, w]) -> (out: f32[w, h]) { out[j, i] = a[i, j]; }")
    return program.on(a=a), a.T


def lookup():
    img, lut = integers(19, 131, low=0, high=256, dtype=u8), reals(256)
    program = Program("""
        fn recolour(img: u8[h, w], lut: f32[256]) -> (out: f32[h, w]) {
          out[i, j] = lut[img[i, j]];
        }""")
    return program.on(img=img, lut=lut), lut[img]


def matmul():
    a, b = whole(35, 41), whole(41, 37)
    program = Program("""
        fn matmul(a: f32[m, p], b: f32[p, n]) -> (out: f32[m, n]) {
          out[i, j] = sum(a[i, k] * b[k, j] for k < p);
        }""")
    return program.on(a=a, b=b), a @ b


def forces():
    pos, mass = reals(131, 3), reals(131, low=0.0)
    program = Program("""
        fn forces(pos: f32[n, 3], mass: f32[n]) -> (out: f32[n, 3]) {
          out[i] = {
            let (x, y, z) = sum({
              let d = pos[j] - pos[i];
              let pull = mass[j] * pow(sum(d * d) + 0.5, -1.5);
              (pull * d[0], pull * d[1], pull * d[2])
            } for j < n);
            [x, y, z]
          };
        }""")
    d = f64(pos)[None] - pos[:, None]
    pull = mass * ((d * d).sum(axis=2) + 0.5) ** -1.5
    return program.on(pos=pos, mass=mass), Close((pull[..., None] * d).sum(axis=1), 1e-4)


def softmax():
    x = reals(9, 301, low=-4.0, high=4.0)
    program = Program("""
        fn softmax(x: f32[rows, cols]) -> (out: f32[rows, cols]) {
          let peak[i < rows] = max(x[i, j] for j < cols);
          let e[i < rows, j < cols] = exp(x[i, j] - peak[i]);
          let total[i < rows] = sum(e[i, j] for j < cols);
          out[i, j] = e[i, j] / total[i];
        }""")
    e = np.exp(f64(x))
    return program.on(x=x), Close(e / e.sum(axis=1, keepdims=True), floor=0)


def histogram():
    keys = integers(5003, low=0, high=256, dtype=u8)
    program = Program("""
        fn histogram(keys: u8[n]) -> (out: i32[256]) {
          out = 0;
          out[keys[p]] += 1 for p < n;
        }""")
    return program.on(keys=keys), np.bincount(keys, minlength=256)


def resample(border="clamp", dtype=f32):
    """Values lie in [0, 100), and positions reach well outside the image."""
    img = integers(13, 21, low=0, high=100, dtype=dtype)
    y, x = reals(300, low=-15.0, high=30.0), reals(300, low=-25.0, high=45.0)
    program = Program(f"""
        fn resample(img: {type_name(img.dtype)}[h, w], y: f32[n], x: f32[n]) -> (out: f32[n]) {{
          out[p] = sample(img.{border}, y[p], x[p]);
        }}""")
    return program.on(img=img, y=y, x=x), bilinear(img, f64(y), f64(x), BORDERS[border])


# The rest give the inputs of an example, and its results.


def sharpen(shape):
    img = integers(*shape, 3, low=0, high=256, dtype=u8)
    weights = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    soft = sum(weights[a, b] * shifted(img, a - 2, b - 2, 0) for a, b in np.ndindex(5, 5))
    return {"img": img}, {"out": u8(np.clip(2 * f64(img) - soft + 0.5, 0, 255))}


def top_hat(shape):
    def square(a):
        return [shifted(a, di - 2, dj - 2) for di, dj in np.ndindex(5, 5)]

    img = reals(*shape)
    return {"img": img}, {"out": img - np.max(square(np.min(square(img), axis=0)), axis=0)}


def laplacian(a, border):
    offsets = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    return sum(shifted(a, *offset, mode=BORDERS[border]) for offset in offsets) - 4 * a


def wave(shape, steps=11):
    now, before = reals(2, *shape)
    damping = reals(*shape, low=0.0, high=0.3)
    damping[2:-2, 2:-2] = 0
    u, old = f64(now), f64(before)
    for _ in range(steps):
        u, old = (2 * u - (1 - damping) * old + laplacian(u, "zero") / 4) / (1 + damping), u
    inputs = {"now": now, "before": before, "damping": damping, "steps": steps}
    return inputs, {"u": Close(u, 1e-4), "old": Close(old, 1e-4)}


def gray_scott(shape, steps=11):
    u0, v0 = reals(*shape, low=0.0), reals(*shape, low=0.0, high=0.5)
    u, v = f64(u0), f64(v0)
    for _ in range(steps):
        du = 0.16 * laplacian(u, "wrap") - u * v**2 + 0.035 * (1 - u)
        dv = 0.08 * laplacian(v, "wrap") + u * v**2 - 0.1 * v
        u, v = u + du, v + dv
    return {"u0": u0, "v0": v0, "steps": steps}, {"u": Close(u), "v": Close(v)}

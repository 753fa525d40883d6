"""The numbers of std/random.hd, in NumPy. Each function gives four arrays, along a first axis."""

import numpy as np

MULTIPLIERS = np.uint64([0xD2511F53, 0xCD9E8D57])
KEY_STEPS = np.uint64([0x9E3779B9, 0xBB67AE85])
WORD = np.uint64(2**32)


def encrypt(counter, key):
    """Philox 4x32-10, of 4 and 2 rows of 32-bit words."""
    state, key = np.array(counter, np.uint64).T, np.array(key, np.uint64).T
    for _ in range(10):
        high, low = divmod((state[..., ::2] * MULTIPLIERS)[..., ::-1], WORD)
        state[..., ::2] = high ^ state[..., 1::2] ^ key
        state[..., 1::2] = low
        key = (key + KEY_STEPS) % WORD
    return state.T


def _words(number):
    return divmod(number.astype(np.uint64), WORD)[::-1]


def uniforms(seed, stream, index):
    seed, stream, index = np.broadcast_arrays(seed, stream, index)
    return encrypt([*_words(index), *_words(stream)], _words(seed)) // 256 / 2**24


def normals(seed, stream, index):
    u = uniforms(seed, stream, index)
    first, second = np.sqrt(-2 * np.log(1 - u[::2])) * np.exp(2j * np.pi * u[1::2])
    return np.array([first.real, first.imag, second.real, second.imag])

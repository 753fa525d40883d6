"""All that a long run should reach. The report lists what it did not."""

import itertools

from . import contractions, dtypes, faults, generate, histograms, plans, reads, reductions

_TYPES = {dtypes.BOOL, *dtypes.INTEGERS, *dtypes.FLOATS}
_REDUCERS = "; ".join(reductions.REDUCER_NAMES)
_CONSTRUCTS = {
    "block": "array literal; array literal under a guard; break; for; if; let; small array; while; "
    "assert; nested array literal; tuple; "
    "var is assigned an outer array; var starts from an outer array",
    "border": "; ".join(reads.BORDERS),
    "cast": "explicit; implicit bool to number; implicit integer to float; "
    "to bool; to float; to integer",
    "contraction": "computed operand; gathered operand; sliding operand; min of sums; "
    "sum of products; bounds as a range; bounds as a filter; filtered terms; "
    + "; ".join([*(form.name for form in contractions.FORMS), *contractions.RESPELLINGS]),
    "contraction by": "; ".join(name for name in reductions.REDUCER_NAMES if name != "any, all"),
    "control": "a value for each iteration; break; else if; for; if; swap; "
    "time steps of a stencil; while",
    "default": "a const; of a function, given; of a function, left out; of a size, given; "
    "of a size, left out; of the entry point, given; of the entry point, left out",
    "entry point": "one expression; one of several; tuple parameter; tuple result",
    "fault": "; ".join(faults.FAULTS),
    "file": "a use before its declaration; comments",
    "function": "a filter; of a sub-array, giving an array; on arrays; per element; scalar; "
    "several results",
    "header": "call on arrays; combiner; combiner of a scan; combiner of tuples; constant; "
    "constant tuple; default argument; function; half precision; table in constant memory; "
    "template; tuple argument; tuple result",
    "histogram": "over 32 KiB of bins; the bin count is a size; two keys; "
    + "; ".join(f"the row is {place}" for place in histograms.ROW_PLACES),
    "import": "a constant; a file beside; a file in a -I folder; a function; a function on arrays; "
    "by an imported file; std/activations.hd; std/complex.hd; std/random.hd",
    "literal": "arithmetic; exponent; hexadecimal; inf, nan; pi; times an index",
    "name": "awkward",
    "operand": "const; index; size",
    "operator": "& | ^; && || !; + - *; / %; ?:; comparison; float division; fma, copysign; "
    "min, max, clamp; min, max of several; negation, abs; precedence; rounding; "
    "shifts and bit counts; transcendental; extrema of negations; comparison of a clamp",
    "pipeline": "a scan between maps; a table, then copies of it; chain of stencils; contraction; "
    "filtered texture; large contraction; long filter; permutation of many axes; product of f16; "
    "product of bf16; product of tf32; ragged contraction; row reductions, then a map; "
    "rows that are read again; time loop; two stencils; "
    "permutation of short axes; long window; a batch of images; a reduction of a contraction; "
    "a search among columns; staggered time loop; dense histogram; a histogram for each row; "
    "a histogram for each image; triangular product",
    "rank": "; ".join(map(str, range(9))),
    "read": "border at any position; broadcast; empty array; flattened; gather; guarded; "
    "lookup table; modular; one position; plain; repeated; reversed; shifted; strided; transposed",
    "reduce": _REDUCERS,
    "reduce over": "one axis; 2 axes; 3 axes; filtered range; infinities and NaN; ragged range; "
    "sub-array; triangle; whole array; a temporary, by sum; a temporary, by prod; "
    "a temporary, by reduce",
    "sample": "1-D; 2-D; 3-D",
    "scan": _REDUCERS,
    "scatter": "=; = that collides; +=; -=; min=; max=",
    "scatter border": "; ".join(reads.BORDERS),
    "search": "a bias for each column; in f16; in bf16; in f32; "
    + "; ".join(form.name for form in contractions.SEARCHES)
    + "".join(f"; by {name}" for name in contractions.SEARCH_REDUCERS),
    "shape": "a const; computed extent",
    "size": "long; symbolic; " + "; ".join(label for label, _ in generate.SIZES),
    "staggered": "1-D; 2-D; 3-D; a longer axis; a shorter axis; coefficient array; "
    "interior update; temporary array; update at one position; whole definition",
    "staggered border": "; ".join(reads.BORDERS),
    "statement": "array value appends an axis; assert; filter; map; operators on whole arrays; "
    "print; reduction; reduction with an epilogue; several arrays at once; several results; "
    "transpose; ?: on arrays; a scalar picks an array; typed let; a scalar fills a typed let; "
    "several arrays with an element type",
    "stencil": "a border mode for each read; array of weights; window; written out",
    "stream": "array only handed on; coefficient array; mixed borders; partial update; "
    "several fields; swap; "
    "temporary array; two fields at once; update at one position; uses the time",
    "type": "; ".join(map(str, _TYPES)),
    "update": "one position; part of an array; range from data; sub-array; whole array; "
    "+=; -=; *=; /=; min=; max=",
}
CONSTRUCTS = {f"{kind}: {one}" for kind, all_ in _CONSTRUCTS.items() for one in all_.split("; ")}

_SPACES = {
    "parameter": "global shared constant texture texture(filter) register pinned managed",
    "intermediate": "global shared constant texture register inline",
    "result": "global shared pinned managed",
}
_LAUNCHES = ("block", "items", "run", "grid")
OPTIONS = {
    *(f"place {space} ({role})" for role, spaces in _SPACES.items() for space in spaces.split()),
    *(f"launch {option} (by {way})" for option in _LAUNCHES for way in ("name", "position")),
    *("launch flat", "launch steps (by position)", "math fast"),
}

_TENSOR_CORES = "contraction on tensor cores"
_SPLIT = ("full reduction", "row reduction", "column reduction", "contraction")
FAMILIES = (
    *("single thread", "map", "gather", "transpose", "stencil", "streamed stencil", "scan"),
    *("scatter", "scatter into private bins", "reduction in each thread", _TENSOR_CORES, *_SPLIT),
)
STRATEGIES = {
    *FAMILIES,
    "scan, looking back",
    *(f"{family}, in parts" for family in _SPLIT),
    *(f"{family}: {one}" for family, variants in plans.VARIANTS.items() for one in variants),
}

_PLACES = ("global", "shared", "constant", "texture", "pinned", "managed")
_SETTINGS = [*(f"place {space}" for space in _PLACES), *(f"launch {o}" for o in _LAUNCHES)]
_SETTINGS += ["math fast", "symbolic sizes", "no line of its own"]
# These settings make the planner take another strategy.
_EXCLUDED = {
    "single thread": ("launch",),
    "streamed stencil": ("place shared", "launch run"),
    _TENSOR_CORES: ("launch", "place shared", "place constant", "place texture"),
}


def mixture(first: str, second: str) -> str:
    return f"{first} with {second}"


MIXTURES = {
    mixture("streamed stencil", "launch steps"),
    mixture("streamed stencil", "steps unasked"),
    *itertools.starmap(mixture, itertools.combinations(sorted(FAMILIES), 2)),
    *(
        mixture(family, setting)
        for family, setting in itertools.product(FAMILIES, _SETTINGS)
        if not setting.startswith(_EXCLUDED.get(family, ()))
    ),
}

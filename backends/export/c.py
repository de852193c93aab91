"""A single-layer network as C99: sparse tables and one loop, with no heap and no library."""

import re
import textwrap
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_array

from rnnir.backends.export.c_files import comment, identifier, write_pair
from rnnir.backends.export.deployment import LayerDeployment, ends_of
from rnnir.ir.number_types import number_type

_TITLE = "A ReLU recurrent network, written by rnnir."
_ROUNDING = "Any bound for this code assumes rounding to nearest, and FLT_EVAL_METHOD 0."

_HEADER = Template("""\
$comment
#ifndef RNNIR_${p}_H
#define RNNIR_${p}_H

#ifdef __cplusplus
extern "C" {
#endif

$macros

/* All that changes while the network runs. `h` holds the neurons, in the order of A_h's rows. */
typedef struct {
    $real h[$slots];
    $real scratch[${P}_NEURONS + ${P}_INPUTS];
} ${p}_state;

/* Set every neuron to zero, as before step 0. */
void ${p}_init(${p}_state *state);

/* Take one step: read ${P}_INPUTS values from x, and write ${P}_OUTPUTS values to y. */
void ${p}_step(${p}_state *state, const $real *x, $real *y);

/* Start afresh, feed x at step 0 and zeros after it, and write the outputs at step `steps`.
 * They are NaN if x lies outside the domain. */
void ${p}_run(${p}_state *state, const $real *x, unsigned long steps, $real *y);
$eval
#ifdef __cplusplus
}
#endif

#endif
""")

_EVAL_DECLARATION = Template("""
/* The output at step ${P}_STEPS, or NaN outside the domain. The state lives on the stack. */
$real ${p}_eval($real x);
""")

_SOURCE = Template("""\
$header
#include <float.h>
#include <math.h> /* for the macro NAN alone */
#include <stdint.h>

#if FLT_RADIX != 2 || ${limits}_MANT_DIG < $precision
#error "this network needs a $real of $bits bits: export it in a number type that this compiler has"
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(_M_FP_FAST)
#error "-ffast-math would reorder the sums of this network and drop its checks for NaN"
#elif defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "-ffinite-math-only would drop this network's checks for NaN"
#endif

/* Define this to place the tables elsewhere: as __flash, say, to keep them out of an AVR's RAM. */
#ifndef ${P}_TABLE_QUALIFIER
#define ${P}_TABLE_QUALIFIER
#endif
#ifdef __AVR__ /* An attribute moves the tables but not the reads, so this makes one an error. */
#if ${P}_TABLE_QUALIFIER + 0 /* use __flash, not PROGMEM */
#endif
#endif

/* The matrix [A_h A_x; A_o 0] in compressed sparse rows, and the biases [b_h; b_o].
 * Hexadecimal constants are exact, and their suffix keeps any flag from shortening them. */
$tables

static $real ${p}_row($index row, const $real *values)
{
    $real sum = 0;
    for ($index k = ${p}_start[row]; k != ${p}_start[row + 1]; k++) {
        sum += ${p}_weight[k] * values[${p}_column[k]];
    }
    return sum + ${p}_bias[row];
}

/* Zero, or NaN if the processor is set to round to fewer bits than a $real has. */
static $real ${p}_nan_if_rounded(void)
{
    volatile $real one = 1;
    return one + ${limits}_EPSILON > one ? 0 : ($real)NAN;
}

void ${p}_init(${p}_state *state)
{
    for ($index i = 0; i != $slots; i++) {
        state->h[i] = 0;
    }
}

void ${p}_step(${p}_state *state, const $real *x, $real *y)
{
    for ($index i = 0; i != ${P}_NEURONS; i++) {
        state->scratch[i] = state->h[i];
    }
    for ($index i = 0; i != ${P}_INPUTS; i++) {
        state->scratch[${P}_NEURONS + i] = x[i];
    }
    for ($index i = 0; i != ${P}_NEURONS; i++) {
        const $real sum = ${p}_row(i, state->scratch);
        state->h[i] = sum < 0 ? 0 : sum;
    }
    for ($index i = 0; i != ${P}_OUTPUTS; i++) {
        y[i] = ${p}_row(($index)(${P}_NEURONS + i), state->h) + ${p}_nan_if_rounded();
    }
}

void ${p}_run(${p}_state *state, const $real *x, unsigned long steps, $real *y)
{
    static const $real silence[${P}_INPUTS] = {0};
    for ($index i = 0; i != ${P}_INPUTS; i++) {
        if (!(x[i] >= ${p}_lower[i] && x[i] <= ${p}_upper[i])) {
            for ($index j = 0; j != ${P}_OUTPUTS; j++) {
                y[j] = ($real)NAN;
            }
            return;
        }
    }
    ${p}_init(state);
    ${p}_step(state, x, y);
    for (unsigned long t = 0; t != steps; t++) {
        ${p}_step(state, silence, y);
    }
}
$eval""")

_EVAL_DEFINITION = Template("""
$real ${p}_eval($real x)
{
    ${p}_state state;
    $real y;
    ${p}_run(&state, &x, ${P}_STEPS, &y);
    return y;
}
""")


def write(net: LayerDeployment, path: Path) -> None:
    """The source and a header, whose symbols start with the file's name made into an identifier.

    The source repeats the header, since not every file name can be written in an #include.
    """
    prefix, weights = identifier(path.stem), net.weights
    (neurons, inputs), outputs = weights.A_x.shape, len(weights.b_o)
    matrix = block_array([[weights.A_h, weights.A_x], [weights.A_o, None]], format="csr")
    matrix.sort_indices()
    index = np.dtype(np.uint16 if max(matrix.nnz, *matrix.shape) < 2**16 else np.uint32)
    tables = {
        "start": matrix.indptr.astype(index),
        "column": matrix.indices.astype(index),
        "weight": matrix.data,
        "bias": np.concatenate([weights.b_h, weights.b_o]),
        **dict(zip(("lower", "upper"), ends_of(net), strict=True)),
    }
    fields = {
        "p": prefix,
        "P": prefix.upper(),
        "real": net.number.c_name,
        "index": f"{index.name}_t",
        "slots": f"{prefix.upper()}_NEURONS" if neurons else "1",  # C has no empty arrays
    }
    sizes = {"INPUTS": inputs, "OUTPUTS": outputs, "NEURONS": neurons, "STEPS": net.steps}
    sizes["TABLE_BYTES"] = sum(max(table.nbytes, table.itemsize) for table in tables.values())
    sizes["STATE_BYTES"] = (max(neurons, 1) + neurons + inputs) * net.number.bits // 8
    macros = [f"#define {fields['P']}_{key} {n}" for key, n in sizes.items() if n is not None]
    has_eval = inputs == outputs == 1 and net.steps is not None
    header = _HEADER.substitute(
        fields,
        comment=comment("\n\n".join([_TITLE, f"{net.certified()} {_ROUNDING}", net.summary])),
        macros="\n".join(macros),
        eval=_EVAL_DECLARATION.substitute(fields) if has_eval else "",
    )
    source = _SOURCE.substitute(
        fields,
        header=header,
        limits="DBL" if net.number.bits == 64 else "FLT",
        precision=net.number.precision,
        bits=net.number.bits,
        tables="\n".join(_table(name, values, fields) for name, values in tables.items()),
        eval=_EVAL_DEFINITION.substitute(fields) if has_eval else "",
    )
    write_pair(path, source, header)


def _table(name: str, values: NDArray[Any], fields: dict[str, str]) -> str:
    kind, spelled = ("real", _literal) if values.dtype.kind == "f" else ("index", str)
    lines = textwrap.wrap(", ".join(map(spelled, values)) or "0", 96, break_on_hyphens=False)
    body = "".join(f"    {line}\n" for line in lines)
    declared = f"{fields['P']}_TABLE_QUALIFIER {fields[kind]} {fields['p']}_{name}"
    return f"static const {declared}[] = {{\n{body}}};"


def _literal(value: np.floating) -> str:
    shortest = re.sub(r"\.?0*p", "p", float(value).hex())
    return shortest + number_type(value.dtype).c_suffix

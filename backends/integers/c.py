"""A program as C99: one statement for each neuron, with no floating point, heap or library."""

import textwrap
from pathlib import Path
from string import Template

from rnnir.backends.export.c_files import comment, identifier, write_pair
from rnnir.backends.integers.deployment import IntegerDeployment
from rnnir.backends.integers.program import Row, all_codes

_HEADER = Template("""\
$comment
#ifndef RNNIR_${p}_H
#define RNNIR_${p}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ${P}_BITS $bits
#define ${P}_NEURONS $neurons
#define ${P}_STEPS $steps
#define ${P}_OUTPUT_POINT ($point)
#define ${P}_MIN_CODE (${least}L)
#define ${P}_MAX_CODE ${most}L
#define ${P}_INVALID (-2147483647L - 1)

/* All that changes while the network runs. Nothing can overflow if only the calls below set it. */
typedef struct {
    $word h[$slots];
    uint8_t valid;
} ${p}_state;

/* The output code at step ${P}_STEPS, or ${P}_INVALID if x is no input code. */
int32_t ${p}_eval(int32_t x);

/* The same, a step at a time: step 0, then each later one. Both return that step's output code.
 * Before step ${P}_STEPS it need not be the answer, and is clamped to the range of a code. */
int32_t ${p}_start(${p}_state *state, int32_t x);
int32_t ${p}_step(${p}_state *state);

#ifdef __cplusplus
}
#endif

#endif
""")

_SOURCE = Template("""\
$header
/* max(0, sum / 2^shift), rounded to nearest with ties to even. */
static int64_t ${p}_relu(int64_t sum, int shift)
{
    const int64_t remainders = (INT64_C(1) << shift) - 1;
    return sum <= 0 ? 0 : (sum + (remainders >> 1) + ((sum >> shift) & remainders & 1)) >> shift;
}

static int32_t ${p}_output(const $word *h)
{
$output
    const int64_t y = ${p}_relu(sum, $shift) - ${p}_relu(-sum, $shift);
    (void)h;
    return (int32_t)(y < ${P}_MIN_CODE ? ${P}_MIN_CODE : y > ${P}_MAX_CODE ? ${P}_MAX_CODE : y);
}

static void ${p}_advance(${p}_state *state, int32_t x)
{
    const ${p}_state before = *state;
    const $word *const h = before.h;
    (void)h;
    (void)x;
$updates}

int32_t ${p}_start(${p}_state *state, int32_t x)
{
    for (int32_t i = 0; i != $slots; i++) {
        state->h[i] = 0;
    }
    state->valid = x >= ${P}_MIN_CODE && x <= ${P}_MAX_CODE;
    if (!state->valid) {
        return ${P}_INVALID;
    }
    ${p}_advance(state, x);
    return ${p}_output(state->h);
}

int32_t ${p}_step(${p}_state *state)
{
    if (!state->valid) {
        return ${P}_INVALID;
    }
    ${p}_advance(state, 0);
    return ${p}_output(state->h);
}

int32_t ${p}_eval(int32_t x)
{
    ${p}_state state;
    int32_t y = ${p}_start(&state, x);
    for (int32_t t = 0; t != ${P}_STEPS; t++) {
        y = ${p}_step(&state);
    }
    return y;
}
""")


def write(net: IntegerDeployment, path: Path) -> None:
    """The source and a header, whose symbols start with the file's name made into an identifier."""
    program, prefix = net.program, identifier(path.stem)
    codes, widest = all_codes(program.bits), max((s.bits for s in program.scales), default=0)
    word = next((f"uint{bits}_t" for bits in (8, 16, 32) if bits >= widest), "int64_t")
    fields = {
        "p": prefix,
        "P": prefix.upper(),
        "word": word,
        "slots": f"{prefix.upper()}_NEURONS" if program.rows else "1",  # C has no empty arrays
    }
    summary = [
        "A ReLU recurrent network in integers, written by rnnir.",
        "",
        *net.meaning,
        f"Every X was run: Y errs by at most {net.shown_error} last places, and nothing overflows.",
    ]
    header = _HEADER.substitute(
        fields,
        comment=comment("\n".join(summary)),
        bits=program.bits,
        neurons=len(program.rows),
        steps=net.steps,
        point=program.output_point,
        least=codes[0],
        most=codes[-1],
    )
    updates = (
        f"    /* {name} */\n{_update(i, row, prefix, word)}\n"
        for i, (name, row) in enumerate(zip(program.names, program.rows, strict=True))
    )
    source = _SOURCE.substitute(
        fields,
        header=header,
        output=_statement(f"const int64_t sum = {_sum(program.output)};"),
        shift=program.output.shift,
        updates="".join(updates),
    )
    write_pair(path, source, header)


def _update(index: int, row: Row, prefix: str, word: str) -> str:
    value = f"({word}){prefix}_relu({_sum(row)}, {row.shift})"
    if row.vetoes:
        value = f"{' || '.join(f'h[{source}]' for source in row.vetoes)} ? 0 : {value}"
    return _statement(f"state->h[{index}] = {value};")


def _sum(row: Row) -> str:
    """Every term is a long long, whatever the widths of int and of the neurons are."""
    terms = [(row.bias, ""), (row.input, "*x")]
    terms += ((weight, f"*h[{source}]") for source, weight in row.weights)
    text = " ".join(f"{'-' if w < 0 else '+'} {abs(w)}LL{by}" for w, by in terms if w)
    return text.removeprefix("+ ") or "0"


def _statement(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8)

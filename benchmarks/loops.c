/* The loops that a C programmer would write for these losses. They check nothing, round as they
 * please, and leave it to the compiler and glibc's libmvec to vectorise. peers.py builds them. */
#include <math.h>
#include <stdint.h>

/* Terms are added as floats, which vectorises, and each stretch of this many is added to a double. */
enum { STRETCH = 4096 };

static long stretch_end(long start, long count) {
    return count - start < STRETCH ? count : start + STRETCH;
}

double binary_probabilities(const int8_t *labels, const float *scores, long rows) {
    double sum = 0;
    for (long start = 0; start < rows; start += STRETCH) {
        float logs = 0;
        for (long row = start, end = stretch_end(start, rows); row < end; row++)
            logs += logf(fabsf((float)(1 - labels[row]) - scores[row]));
        sum -= logs;
    }
    return sum / rows;
}

double binary_logits(const int8_t *labels, const float *logits, long rows) {
    double sum = 0;
    for (long start = 0; start < rows; start += STRETCH) {
        float losses = 0;
        for (long row = start, end = stretch_end(start, rows); row < end; row++) {
            float logit = logits[row];
            losses += fmaxf(logit, 0) - logit * labels[row] + logf(1 + expf(-fabsf(logit)));
        }
        sum += losses;
    }
    return sum / rows;
}

double kl_of_probabilities(const float *p, const float *q, long rows, long columns) {
    double sum = 0;
    for (long start = 0, cells = rows * columns; start < cells; start += STRETCH) {
        float terms = 0;
        for (long cell = start, end = stretch_end(start, cells); cell < end; cell++)
            terms += p[cell] * logf(p[cell] / q[cell]);
        sum += terms;
    }
    return sum / rows;
}

static float highest(const float *logits, long columns) {
    float found = logits[0];
    for (long column = 1; column < columns; column++)
        found = fmaxf(found, logits[column]);
    return found;
}

double kl_of_logits(const float *p, const float *q, long rows, long columns) {
    double sum = 0;
    for (long row = 0; row < rows; row++) {
        const float *p_row = p + row * columns, *q_row = q + row * columns;
        float p_top = highest(p_row, columns), q_top = highest(q_row, columns);
        float p_total = 0, q_total = 0, weighted_gaps = 0;
        for (long column = 0; column < columns; column++) {
            float p_shifted = p_row[column] - p_top, q_shifted = q_row[column] - q_top;
            float p_term = expf(p_shifted);
            p_total += p_term;
            q_total += expf(q_shifted);
            weighted_gaps += p_term * (p_shifted - q_shifted);
        }
        sum += weighted_gaps / p_total + logf(q_total / p_total);
    }
    return sum / rows;
}

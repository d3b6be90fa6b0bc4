#ifndef HEAT_H
#define HEAT_H

/* CELLS comes from the build. */
#define RATE 0.25

void relax(const double *restrict u, double *restrict next);

#endif

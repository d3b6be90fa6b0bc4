/* Included first in a program that `annotate train` builds. */
#ifdef __cplusplus
extern "C" {
#endif
unsigned annotate_sampled_run(int loop);
void annotate_note(int loop, unsigned run, int table, int track, double value, int is_predicted);
float annotate_next_delta(int table, float previous);
#ifdef __cplusplus
}
#endif

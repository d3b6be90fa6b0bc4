/* What the probes of `annotate train` expand to. The value of each is that of its operand. */
#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C"
#endif
void *annotate_see(int probe, const volatile void *at);
#define ANNOTATE_SEE_PLACE(probe, ...) \
    (*(__typeof__(&(__VA_ARGS__)))annotate_see(probe, &(__VA_ARGS__)))
#define ANNOTATE_SEE_VALUE(probe, ...) \
    (__extension__({ __typeof__(__VA_ARGS__) seen##probe##_ = (__VA_ARGS__); \
                     annotate_see(probe, &seen##probe##_); seen##probe##_; }))
#endif

/* Trains a network with one hidden layer by back-propagation with momentum, a pattern at a time.
 *
 *     backprop [INPUTS [HIDDEN [EPOCHS]]] [--seed N] [--output FILE]
 *
 * It learns a random code of 16 bits for each of 8 random patterns. The result is its answers after
 * the training. The weights would be a poor measure: they move so little that no training at all
 * would pass for a small error.
 */
#include "sample.h"

#define PATTERNS 8
#define OUTPUTS 16
#define MOMENTUM 0.3f

static void forward(int inputs, int units, const float *weights, const float *in, float *out) {
  #pragma acc parallel loop gang present(weights[0:units*inputs], in[0:inputs], out[0:units])
  for (int j = 0; j < units; j++) {
    float sum = 0.0f;
    #pragma acc loop vector reduction(+: sum)
    for (int k = 0; k < inputs; k++)
      sum += weights[j * inputs + k] * in[k];
    out[j] = 1.0f / (1.0f + expf(-sum));
  }
}

/* The loss is the cross-entropy, whose slope cancels that of the logistic function. */
static void output_errors(const float *target, const float *out, float *errors) {
  #pragma acc parallel loop present(target[0:OUTPUTS], out[0:OUTPUTS], errors[0:OUTPUTS])
  for (int j = 0; j < OUTPUTS; j++)
    errors[j] = target[j] - out[j];
}

static void hidden_errors(int hidden, const float *weights, const float *later, const float *out,
                          float *errors) {
  #pragma acc parallel loop \
      present(weights[0:OUTPUTS*hidden], later[0:OUTPUTS], out[0:hidden], errors[0:hidden])
  for (int k = 0; k < hidden; k++) {
    float sum = 0.0f;
    for (int j = 0; j < OUTPUTS; j++)
      sum += later[j] * weights[j * hidden + k];
    errors[k] = out[k] * (1.0f - out[k]) * sum;
  }
}

static void adjust(int inputs, int units, float rate, const float *in, const float *errors,
                   float *changes, float *weights) {
  #pragma acc parallel loop collapse(2) \
      present(in[0:inputs], errors[0:units], changes[0:units*inputs], weights[0:units*inputs])
  for (int j = 0; j < units; j++) {
    for (int k = 0; k < inputs; k++) {
      float change = rate * errors[j] * in[k] + MOMENTUM * changes[j * inputs + k];
      changes[j * inputs + k] = change;
      weights[j * inputs + k] += change;
    }
  }
}

static void train(int inputs, int hidden, int epochs, const float *patterns, const float *targets,
                  float *first, float *second, float *answers) {
  float *first_changes = allocate(hidden * inputs, sizeof(float));
  float *second_changes = allocate(OUTPUTS * hidden, sizeof(float));
  float *middle = allocate(hidden, sizeof(float));
  float *middle_errors = allocate(hidden, sizeof(float));
  float errors[OUTPUTS];
  /* With these rates a step moves each unit's sum by as much at any size. */
  float first_rate = 4.0f * sqrtf(hidden) / inputs, second_rate = 2.0f / hidden;
  #pragma acc data copyin(patterns[0:PATTERNS*inputs], targets[0:PATTERNS*OUTPUTS]) \
      copyin(first_changes[0:hidden*inputs], second_changes[0:OUTPUTS*hidden]) \
      copyin(first[0:hidden*inputs], second[0:OUTPUTS*hidden]) copy(answers[0:PATTERNS*OUTPUTS]) \
      create(middle[0:hidden], middle_errors[0:hidden], errors[0:OUTPUTS])
  for (int epoch = 0; epoch <= epochs; epoch++) {
    for (int p = 0; p < PATTERNS; p++) {
      const float *pattern = patterns + p * inputs;
      float *answer = answers + p * OUTPUTS;
      forward(inputs, hidden, first, pattern, middle);
      forward(hidden, OUTPUTS, second, middle, answer);
      if (epoch == epochs) continue; /* the last pass only gets the answers */
      output_errors(targets + p * OUTPUTS, answer, errors);
      hidden_errors(hidden, second, errors, middle, middle_errors);
      adjust(hidden, OUTPUTS, second_rate, middle, errors, second_changes, second);
      adjust(inputs, hidden, first_rate, pattern, middle_errors, first_changes, first);
    }
  }
  free(first_changes);
  free(second_changes);
  free(middle);
  free(middle_errors);
}

int main(int argc, char **argv) {
  Command command = read_command(argc, argv, 3,
                                 "backprop [INPUTS [HIDDEN [EPOCHS]]] [--seed N] [--output FILE]");
  int inputs = read_number(command.words[0], 256, 1, 1000000);
  int hidden = read_number(command.words[1], 32, 1, 2000);
  int epochs = read_number(command.words[2], 10, 0, 1000000);
  float *patterns = allocate(PATTERNS * inputs, sizeof *patterns);
  float *first = allocate(hidden * inputs, sizeof *first);
  float *second = allocate(OUTPUTS * hidden, sizeof *second);
  float targets[PATTERNS * OUTPUTS], answers[PATTERNS * OUTPUTS] = {0};
  fill_uniformly(PATTERNS * inputs, patterns, &command.random, -1, 1);
  fill_uniformly(hidden * inputs, first, &command.random, -3 / sqrtf(inputs), 3 / sqrtf(inputs));
  fill_uniformly(OUTPUTS * hidden, second, &command.random, -1 / sqrtf(hidden), 1 / sqrtf(hidden));
  for (int i = 0; i < PATTERNS * OUTPUTS; i++)
    targets[i] = uniform(&command.random, 0, 1) < 0.5f ? 0.1f : 0.9f;

  double start = seconds();
  train(inputs, hidden, epochs, patterns, targets, first, second, answers);
  print_time_since(start);

  double miss = 0.0;
  for (int i = 0; i < PATTERNS * OUTPUTS; i++)
    miss += fabs(answers[i] - targets[i]);
  printf("mean distance from the targets %.6f\n", miss / (PATTERNS * OUTPUTS));
  report_floats("answers", PATTERNS * OUTPUTS, answers, command.output);
  free(patterns);
  free(first);
  free(second);
  return 0;
}

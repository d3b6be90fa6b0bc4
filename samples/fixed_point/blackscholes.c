/* The prices of European options, by the formula of Black and Scholes.
 *
 *     blackscholes [OPTIONS] [--seed N] [--output FILE]
 */
#include "../perforation/sample.h"

typedef struct {
  float spot, strike, years, rate, volatility;
  int is_put;
} Option;

/* The normal distribution function, to 7.5e-8 (Abramowitz and Stegun, 26.2.17). */
static float normal(float x) {
  float t = 1.0f / (1.0f + 0.2316419f * fabsf(x));
  float series = 1.78147794f + t * (-1.82125598f + t * 1.33027443f);
  series = t * (0.31938153f + t * (-0.35656378f + t * series));
  float tail = 0.39894228f * expf(-0.5f * x * x) * series;
  return x < 0 ? tail : 1.0f - tail;
}

#pragma annotate fixed range(options[].spot, 20, 100) range(options[].strike, 3, 600) \
    range(options[].years, 0.05, 2) range(options[].rate, 0, 0.1) \
    range(options[].volatility, 0.1, 0.6)
static void price(int n, const Option *options, float *prices) {
  #pragma omp target teams distribute parallel for map(to: options[0:n]) map(from: prices[0:n])
  for (int i = 0; i < n; i++) {
    const Option *option = &options[i];
    float spread = option->volatility * sqrtf(option->years);
    float discounted = option->strike * expf(-option->rate * option->years);
    float d1 = logf(option->spot / discounted) / spread + 0.5f * spread;
    float call = option->spot * normal(d1) - discounted * normal(d1 - spread);
    prices[i] = option->is_put ? call - option->spot + discounted : call;
  }
}

/* Exchanges list strikes to about two standard deviations from the share's price. */
static Option some_option(unsigned long long *random) {
  Option option;
  option.spot = uniform(random, 20, 100);
  option.years = uniform(random, 0.05f, 2);
  option.rate = uniform(random, 0, 0.1f);
  option.volatility = uniform(random, 0.1f, 0.6f);
  float deviations = uniform(random, -2, 2);
  option.strike = (float)(option.spot * exp(deviations * sqrt(option.years) * option.volatility));
  option.is_put = uniform(random, 0, 1) < 0.5f;
  return option;
}

int main(int argc, char **argv) {
  Command command =
      read_command(argc, argv, 1, "blackscholes [OPTIONS] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 100000000);
  Option *options = allocate(n, sizeof *options);
  float *prices = allocate(n, sizeof *prices);
  for (int i = 0; i < n; i++)
    options[i] = some_option(&command.random);

  double start = seconds();
  price(n, options, prices);
  print_time_since(start);

  report_floats("prices", n, prices, command.output);
  free(options);
  free(prices);
  return 0;
}

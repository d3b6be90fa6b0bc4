/* The prices of European calls and puts, by the formula of Black and Scholes.
 *
 *     blackscholes [OPTIONS] [--seed N] [--output FILE]
 *
 * The options come in chains, as an exchange lists them: by share, then expiry, then strike.
 * The result is all the calls, then all the puts.
 */
#include "sample.h"

#define EXPIRIES 8

static void price(int n, const float *spot, const float *strike, const float *years,
                  const float *rate, const float *volatility, float *call, float *put) {
  #pragma omp target teams distribute parallel for \
      map(to: spot[0:n], strike[0:n], years[0:n], rate[0:n], volatility[0:n]) \
      map(from: call[0:n], put[0:n])
  for (int i = 0; i < n; i++) {
    float spread = volatility[i] * sqrtf(years[i]);
    float discounted = strike[i] * expf(-rate[i] * years[i]);
    float d1 = logf(spot[i] / discounted) / spread + 0.5f * spread;
    float n1 = 0.5f * erfcf(-0.70710678f * d1);
    float n2 = 0.5f * erfcf(-0.70710678f * (d1 - spread));
    call[i] = spot[i] * n1 - discounted * n2;
    put[i] = discounted * (1.0f - n2) - spot[i] * (1.0f - n1);
  }
}

/* An expiry has 10 to 60 evenly spaced strikes, which reach two standard deviations from the
 * share's price. The volatility rises towards both ends, and more towards the low one. */
static void list_chains(int n, unsigned long long *random, float *spot, float *strike,
                        float *years, float *rate, float *volatility) {
  const float weeks[EXPIRIES] = {1, 2, 4, 8, 13, 26, 52, 104};
  int i = 0;
  while (i < n) {
    float share = 5.0f * expf(uniform(random, 0, 4.6f)), usual = uniform(random, 0.15f, 0.6f);
    for (int expiry = 0; expiry < EXPIRIES; expiry++) {
      float term = weeks[expiry] / 52, reach = expf(2 * usual * sqrtf(term));
      int strikes = (int)uniform(random, 10, 61);
      for (int k = 0; k < strikes && i < n; k++, i++) {
        float along = (float)k / (strikes - 1), side = 2 * along - 1;
        spot[i] = share;
        strike[i] = share * (1 / reach + along * (reach - 1 / reach));
        years[i] = term;
        rate[i] = 0.03f + 0.005f * term;
        volatility[i] = usual * (1 - 0.1f * side + 0.15f * side * side);
      }
    }
  }
}

int main(int argc, char **argv) {
  Command command =
      read_command(argc, argv, 1, "blackscholes [OPTIONS] [--seed N] [--output FILE]");
  int n = read_number(command.words[0], 10000, 1, 1000000000);
  float *spot = allocate(n, sizeof *spot);
  float *strike = allocate(n, sizeof *strike);
  float *years = allocate(n, sizeof *years);
  float *rate = allocate(n, sizeof *rate);
  float *volatility = allocate(n, sizeof *volatility);
  float *call = allocate(n, sizeof *call);
  float *put = allocate(n, sizeof *put);
  list_chains(n, &command.random, spot, strike, years, rate, volatility);

  double start = seconds();
  price(n, spot, strike, years, rate, volatility, call, put);
  print_time_since(start);

  float *prices = allocate(2 * n, sizeof *prices);
  memcpy(prices, call, n * sizeof *call);
  memcpy(prices + n, put, n * sizeof *put);
  report_floats("prices", 2 * n, prices, command.output);
  free(spot);
  free(strike);
  free(years);
  free(rate);
  free(volatility);
  free(call);
  free(put);
  free(prices);
  return 0;
}

// Buoyant flow in a closed box: Boussinesq equations on a staggered grid, by projection.
// The kernels are ported one by one, each with its own map clauses and no data region.
//
//   flow [--nx N] [--ny N] [--steps N] [--solver cg|jacobi] [--input FILE] [--output PREFIX]

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace flow {

constexpr double kPi = 3.14159265358979323846;
constexpr int kHistogramBins = 16;

// ---------------------------------------------------------------------------------------------
// Logging and timing

enum class Level { Debug, Info, Warning, Error };

class Logger {
public:
  explicit Logger(std::ostream &out) : out_(out) {}

  void set_level(Level level) { level_ = level; }

  bool enabled(Level level) const { return level >= level_; }

  void write(Level level, const std::string &message) {
    if (!enabled(level))
      return;
    out_ << '[' << label(level) << "] " << message << '\n';
    if (level >= Level::Warning)
      ++problems_;
  }

  int problems() const { return problems_; }

private:
  static const char *label(Level level) {
    switch (level) {
    case Level::Debug:
      return "debug";
    case Level::Info:
      return "info";
    case Level::Warning:
      return "warning";
    default:
      return "error";
    }
  }

  std::ostream &out_;
  Level level_ = Level::Info;
  int problems_ = 0;
};

class Stopwatch {
public:
  Stopwatch() : start_(std::chrono::steady_clock::now()) {}

  double lap() {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> elapsed = now - start_;
    start_ = now;
    return elapsed.count();
  }

private:
  std::chrono::steady_clock::time_point start_;
};

enum Phase { kMomentum, kPressure, kHeat, kTracers, kOutput, kPhases };

class Profile {
public:
  void add(Phase phase, double seconds) {
    seconds_[phase] += seconds;
    calls_[phase] += 1;
  }

  double total() const {
    double sum = 0.0;
    for (int phase = 0; phase < kPhases; ++phase)
      sum += seconds_[phase];
    return sum;
  }

  void print(std::ostream &out) const {
    static const char *const names[kPhases] = {"momentum", "pressure", "heat", "tracers", "output"};
    const double all = std::max(total(), 1e-12);
    out << std::left << std::setw(12) << "phase" << std::right << std::setw(8) << "calls"
        << std::setw(12) << "seconds" << std::setw(8) << "%" << '\n';
    for (int phase = 0; phase < kPhases; ++phase) {
      out << std::left << std::setw(12) << names[phase] << std::right << std::setw(8)
          << calls_[phase] << std::setw(12) << std::fixed << std::setprecision(4)
          << seconds_[phase] << std::setw(8) << std::setprecision(1)
          << 100.0 * seconds_[phase] / all << '\n';
    }
  }

private:
  double seconds_[kPhases] = {};
  long calls_[kPhases] = {};
};

// ---------------------------------------------------------------------------------------------
// Settings

enum class Method { ConjugateGradient, Jacobi };

struct Settings {
  int nx = 96;
  int ny = 48;
  int steps = 200;
  int report_every = 50;
  int max_iterations = 400;
  int tracers = 2000;
  unsigned seed = 1;
  double width = 2.0;
  double height = 1.0;
  double rayleigh = 2.0e4;
  double prandtl = 0.71;
  double courant = 0.3;
  double tolerance = 1.0e-7;
  Method method = Method::ConjugateGradient;
  bool verbose = false;
  std::string output;

  double viscosity() const { return std::sqrt(prandtl / rayleigh); }
  double diffusivity() const { return 1.0 / std::sqrt(prandtl * rayleigh); }
};

std::string trim(const std::string &text) {
  const auto first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos)
    return "";
  const auto last = text.find_last_not_of(" \t\r\n");
  return text.substr(first, last - first + 1);
}

template <typename T> T convert(const std::string &key, const std::string &text) {
  std::istringstream in(text);
  T value{};
  if (!(in >> value) || !in.eof())
    throw std::invalid_argument("bad value for " + key + ": " + text);
  return value;
}

class Deck {
public:
  void read_file(const std::string &path) {
    std::ifstream in(path);
    if (!in)
      throw std::runtime_error("cannot open " + path);
    std::string line;
    int number = 0;
    while (std::getline(in, line)) {
      ++number;
      line = trim(line.substr(0, line.find('#')));
      if (line.empty())
        continue;
      const auto equals = line.find('=');
      if (equals == std::string::npos)
        throw std::runtime_error(path + ":" + std::to_string(number) + ": expected key = value");
      entries_[trim(line.substr(0, equals))] = trim(line.substr(equals + 1));
    }
  }

  void read_arguments(int argc, char **argv) {
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (word.compare(0, 2, "--") != 0)
        throw std::invalid_argument("unexpected argument " + word);
      if (word == "--verbose") {
        entries_["verbose"] = "1";
      } else if (i + 1 == argc) {
        throw std::invalid_argument(word + " needs a value");
      } else if (word == "--input") {
        read_file(argv[++i]);
      } else {
        entries_[word.substr(2)] = argv[++i];
      }
    }
  }

  template <typename T> T get(const std::string &key, T fallback) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? fallback : convert<T>(key, found->second);
  }

  std::string text(const std::string &key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::string() : found->second;
  }

private:
  std::map<std::string, std::string> entries_;
};

void validate(const Settings &settings) {
  if (settings.nx < 4 || settings.ny < 4)
    throw std::invalid_argument("the grid needs at least 4 cells each way");
  if (settings.steps < 0 || settings.report_every < 1)
    throw std::invalid_argument("steps and report_every must be positive");
  if (settings.tracers < 1)
    throw std::invalid_argument("there must be at least one tracer");
  if (settings.courant <= 0.0 || settings.courant >= 1.0)
    throw std::invalid_argument("the Courant number must lie between 0 and 1");
  if (settings.rayleigh <= 0.0 || settings.prandtl <= 0.0)
    throw std::invalid_argument("the Rayleigh and Prandtl numbers must be positive");
}

Settings read_settings(int argc, char **argv) {
  Deck deck;
  deck.read_arguments(argc, argv);
  Settings settings;
  settings.nx = deck.get("nx", settings.nx);
  settings.ny = deck.get("ny", settings.ny);
  settings.steps = deck.get("steps", settings.steps);
  settings.report_every = deck.get("report_every", settings.report_every);
  settings.max_iterations = deck.get("max_iterations", settings.max_iterations);
  settings.tracers = deck.get("tracers", settings.tracers);
  settings.rayleigh = deck.get("rayleigh", settings.rayleigh);
  settings.prandtl = deck.get("prandtl", settings.prandtl);
  settings.courant = deck.get("courant", settings.courant);
  settings.tolerance = deck.get("tolerance", settings.tolerance);
  settings.verbose = deck.get("verbose", 0) != 0;
  settings.output = deck.text("output");
  const std::string solver = deck.text("solver");
  if (solver == "jacobi")
    settings.method = Method::Jacobi;
  else if (!solver.empty() && solver != "cg")
    throw std::invalid_argument("unknown solver " + solver);
  validate(settings);
  return settings;
}

std::string describe(const Settings &settings) {
  std::ostringstream out;
  out << settings.nx << " x " << settings.ny << " cells, Ra = " << settings.rayleigh
      << ", Pr = " << settings.prandtl << ", "
      << (settings.method == Method::Jacobi ? "Jacobi" : "conjugate gradients");
  return out.str();
}

// ---------------------------------------------------------------------------------------------
// Geometry and storage

// Each field has one layer of ghost cells round the box.
struct Grid {
  int nx;
  int ny;
  double dx;
  double dy;

  explicit Grid(const Settings &settings)
      : nx(settings.nx), ny(settings.ny), dx(settings.width / settings.nx),
        dy(settings.height / settings.ny) {}

  int stride() const { return nx + 2; }
  int size() const { return (nx + 2) * (ny + 2); }
  int index(int i, int j) const { return j * stride() + i; }
  double x(int i) const { return (i - 0.5) * dx; }
  double y(int j) const { return (j - 0.5) * dy; }
};

struct State {
  std::vector<double> u;
  std::vector<double> v;
  std::vector<double> pressure;
  std::vector<double> temperature;
  double time = 0.0;

  explicit State(int cells) : u(cells), v(cells), pressure(cells), temperature(cells) {}
};

void set_initial_state(State &state, const Grid &grid, const Settings &settings) {
  std::mt19937 engine(settings.seed);
  std::uniform_real_distribution<double> noise(-0.005, 0.005);
  for (int j = 1; j <= grid.ny; ++j) {
    for (int i = 1; i <= grid.nx; ++i) {
      const double height = grid.y(j) / settings.height;
      const double roll = std::cos(2.0 * kPi * grid.x(i) / settings.width) * std::sin(kPi * height);
      state.temperature[grid.index(i, j)] = 0.5 - height + 0.05 * roll + noise(engine);
    }
  }
}

// ---------------------------------------------------------------------------------------------
// Vector operations

double dot(const double *a, const double *b, int n) {
  double sum = 0.0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : a[0 : n], b[0 : n])
  for (int k = 0; k < n; ++k)
    sum += a[k] * b[k];
  return sum;
}

void add_scaled(double *y, double alpha, const double *x, int n) {
#pragma omp target teams distribute parallel for map(tofrom : y[0 : n]) map(to : x[0 : n])
  for (int k = 0; k < n; ++k)
    y[k] += alpha * x[k];
}

void scale_and_add(double *y, double beta, const double *x, int n) {
#pragma omp target teams distribute parallel for map(tofrom : y[0 : n]) map(to : x[0 : n])
  for (int k = 0; k < n; ++k)
    y[k] = x[k] + beta * y[k];
}

double largest_magnitude(const double *a, int n) {
  double largest = 0.0;
#pragma omp target teams distribute parallel for reduction(max : largest) map(to : a[0 : n])
  for (int k = 0; k < n; ++k)
    largest = std::fmax(largest, std::fabs(a[k]));
  return largest;
}

// ---------------------------------------------------------------------------------------------
// The pressure equation

// Minus the Laplacian, with no flux through the walls.
void apply_operator(double *out, const double *in, int nx, int ny, double dx, double dy) {
  const int stride = nx + 2;
  const int n = stride * (ny + 2);
  const double cx = 1.0 / (dx * dx);
  const double cy = 1.0 / (dy * dy);
#pragma omp target teams distribute parallel for collapse(2) map(to : in[0 : n])                   \
    map(tofrom : out[0 : n])
  for (int j = 1; j <= ny; ++j) {
    for (int i = 1; i <= nx; ++i) {
      const int c = j * stride + i;
      double flux = 0.0;
      if (i > 1)
        flux += cx * (in[c] - in[c - 1]);
      if (i < nx)
        flux += cx * (in[c] - in[c + 1]);
      if (j > 1)
        flux += cy * (in[c] - in[c - stride]);
      if (j < ny)
        flux += cy * (in[c] - in[c + stride]);
      out[c] = flux;
    }
  }
}

struct Convergence {
  int iterations;
  double residual;
};

Convergence solve_by_gradients(double *p, const double *rhs, const Grid &grid, int limit,
                               double tolerance) {
  const int n = grid.size();
  double *residual = new double[n]();
  double *direction = new double[n]();
  double *product = new double[n]();

  apply_operator(residual, p, grid.nx, grid.ny, grid.dx, grid.dy);
  scale_and_add(residual, -1.0, rhs, n);
  scale_and_add(direction, 0.0, residual, n);
  double squared = dot(residual, residual, n);

  int iteration = 0;
  while (iteration < limit && squared > tolerance * tolerance * n) {
    apply_operator(product, direction, grid.nx, grid.ny, grid.dx, grid.dy);
    const double alpha = squared / dot(direction, product, n);
    add_scaled(p, alpha, direction, n);
    add_scaled(residual, -alpha, product, n);
    const double next = dot(residual, residual, n);
    scale_and_add(direction, next / squared, residual, n);
    squared = next;
    ++iteration;
  }

  delete[] residual;
  delete[] direction;
  delete[] product;
  return {iteration, std::sqrt(squared / n)};
}

Convergence solve_by_jacobi(double *p, const double *rhs, const Grid &grid, int limit,
                            double tolerance) {
  const int n = grid.size();
  const double weight = 0.45 / (1.0 / (grid.dx * grid.dx) + 1.0 / (grid.dy * grid.dy));
  std::vector<double> storage(n);
  double *product = storage.data();

  double error = 1.0;
  int iteration = 0;
  for (; iteration < limit && error > tolerance; ++iteration) {
    apply_operator(product, p, grid.nx, grid.ny, grid.dx, grid.dy);
    double squared = 0.0;
#pragma omp target teams distribute parallel for reduction(+ : squared) map(tofrom : p[0 : n])     \
    map(to : rhs[0 : n], product[0 : n])
    for (int k = 0; k < n; ++k) {
      const double difference = rhs[k] - product[k];
      p[k] += weight * difference;
      squared += difference * difference;
    }
    error = std::sqrt(squared / n);
  }
  return {iteration, error};
}

// ---------------------------------------------------------------------------------------------
// Momentum and heat

#pragma omp declare target
inline double upwind(double speed, double behind, double here, double ahead, double h) {
  return speed > 0.0 ? speed * (here - behind) / h : speed * (ahead - here) / h;
}

inline double curvature(double behind, double here, double ahead, double h) {
  return (behind - 2.0 * here + ahead) / (h * h);
}
#pragma omp end declare target

// No slip on every wall.
void set_velocity_walls(double *u, double *v, int nx, int ny) {
  const int stride = nx + 2;
  const int n = stride * (ny + 2);
#pragma omp target teams distribute parallel for map(tofrom : u[0 : n], v[0 : n])
  for (int j = 1; j <= ny; ++j) {
    u[j * stride] = 0.0;
    u[j * stride + nx] = 0.0;
    v[j * stride] = -v[j * stride + 1];
    v[j * stride + nx + 1] = -v[j * stride + nx];
  }
#pragma omp target teams distribute parallel for map(tofrom : u[0 : n], v[0 : n])
  for (int i = 1; i <= nx; ++i) {
    v[i] = 0.0;
    v[ny * stride + i] = 0.0;
    u[i] = -u[stride + i];
    u[(ny + 1) * stride + i] = -u[ny * stride + i];
  }
}

// A hot floor, a cold lid and insulated sides.
void set_temperature_walls(double *t, int nx, int ny) {
  const int stride = nx + 2;
  for (int j = 1; j <= ny; ++j) {
    t[j * stride] = t[j * stride + 1];
    t[j * stride + nx + 1] = t[j * stride + nx];
  }
  for (int i = 0; i < stride; ++i) {
    t[i] = 1.0 - t[stride + i];
    t[(ny + 1) * stride + i] = -1.0 - t[ny * stride + i];
  }
}

class Integrator {
public:
  Integrator(const Grid &grid, const Settings &settings)
      : grid_(grid), viscosity_(settings.viscosity()), diffusivity_(settings.diffusivity()),
        courant_(settings.courant), u_star_(grid.size()), v_star_(grid.size()),
        source_(grid.size()), scratch_(grid.size()) {}

  double stable_step(const State &state) const {
    const int n = grid_.size();
    const double across = largest_magnitude(state.u.data(), n) / grid_.dx;
    const double upward = largest_magnitude(state.v.data(), n) / grid_.dy;
    const double h = std::min(grid_.dx, grid_.dy);
    const double diffusion = 4.0 * std::max(viscosity_, diffusivity_) / (h * h);
    return courant_ / (across + upward + diffusion);
  }

  void predict(State &state, double dt) {
    const int nx = grid_.nx, ny = grid_.ny, stride = grid_.stride(), n = grid_.size();
    const double dx = grid_.dx, dy = grid_.dy, nu = viscosity_;
    double *u = state.u.data();
    double *v = state.v.data();
    const double *t = state.temperature.data();
    double *us = u_star_.data();
    double *vs = v_star_.data();

    set_velocity_walls(u, v, nx, ny);
#pragma omp target teams distribute parallel for collapse(2) map(to : u[0 : n], v[0 : n])          \
    map(tofrom : us[0 : n])
    for (int j = 1; j <= ny; ++j) {
      for (int i = 1; i < nx; ++i) {
        const int c = j * stride + i;
        const double lift = 0.25 * (v[c] + v[c + 1] + v[c - stride] + v[c - stride + 1]);
        const double advection = upwind(u[c], u[c - 1], u[c], u[c + 1], dx) +
                                 upwind(lift, u[c - stride], u[c], u[c + stride], dy);
        const double friction = curvature(u[c - 1], u[c], u[c + 1], dx) +
                                curvature(u[c - stride], u[c], u[c + stride], dy);
        us[c] = u[c] + dt * (nu * friction - advection);
      }
    }
#pragma omp target teams distribute parallel for collapse(2)                                       \
    map(to : u[0 : n], v[0 : n], t[0 : n]) map(tofrom : vs[0 : n])
    for (int j = 1; j < ny; ++j) {
      for (int i = 1; i <= nx; ++i) {
        const int c = j * stride + i;
        const double drift = 0.25 * (u[c] + u[c - 1] + u[c + stride] + u[c + stride - 1]);
        const double advection = upwind(drift, v[c - 1], v[c], v[c + 1], dx) +
                                 upwind(v[c], v[c - stride], v[c], v[c + stride], dy);
        const double friction = curvature(v[c - 1], v[c], v[c + 1], dx) +
                                curvature(v[c - stride], v[c], v[c + stride], dy);
        const double buoyancy = 0.5 * (t[c] + t[c + stride]);
        vs[c] = v[c] + dt * (nu * friction - advection + buoyancy);
      }
    }
  }

  Convergence project(State &state, const Settings &settings, double dt) {
    const int nx = grid_.nx, ny = grid_.ny, stride = grid_.stride(), n = grid_.size();
    const double dx = grid_.dx, dy = grid_.dy;
    double *u = state.u.data();
    double *v = state.v.data();
    double *p = state.pressure.data();
    const double *us = u_star_.data();
    const double *vs = v_star_.data();
    double *rhs = source_.data();

#pragma omp target teams distribute parallel for collapse(2) map(to : us[0 : n], vs[0 : n])        \
    map(tofrom : rhs[0 : n])
    for (int j = 1; j <= ny; ++j) {
      for (int i = 1; i <= nx; ++i) {
        const int c = j * stride + i;
        rhs[c] = -((us[c] - us[c - 1]) / dx + (vs[c] - vs[c - stride]) / dy) / dt;
      }
    }

    Convergence result{};
    if (settings.method == Method::Jacobi)
      result = solve_by_jacobi(p, rhs, grid_, settings.max_iterations, settings.tolerance);
    else
      result = solve_by_gradients(p, rhs, grid_, settings.max_iterations, settings.tolerance);

#pragma omp target teams distribute parallel for collapse(2)                                       \
    map(to : us[0 : n], vs[0 : n], p[0 : n]) map(tofrom : u[0 : n], v[0 : n])
    for (int j = 1; j <= ny; ++j) {
      for (int i = 1; i <= nx; ++i) {
        const int c = j * stride + i;
        if (i < nx)
          u[c] = us[c] - dt * (p[c + 1] - p[c]) / dx;
        if (j < ny)
          v[c] = vs[c] - dt * (p[c + stride] - p[c]) / dy;
      }
    }
    return result;
  }

  void transport_heat(State &state, double dt) {
    const int nx = grid_.nx, ny = grid_.ny, stride = grid_.stride(), n = grid_.size();
    const double dx = grid_.dx, dy = grid_.dy, kappa = diffusivity_;
    const double *u = state.u.data();
    const double *v = state.v.data();
    double *t = state.temperature.data();
    double *rate = scratch_.data();

    set_temperature_walls(t, nx, ny);
#pragma omp target teams distribute parallel for collapse(2)                                       \
    map(to : u[0 : n], v[0 : n], t[0 : n]) map(tofrom : rate[0 : n])
    for (int j = 1; j <= ny; ++j) {
      for (int i = 1; i <= nx; ++i) {
        const int c = j * stride + i;
        const double across = 0.5 * (u[c] + u[c - 1]);
        const double upward = 0.5 * (v[c] + v[c - stride]);
        const double advection = upwind(across, t[c - 1], t[c], t[c + 1], dx) +
                                 upwind(upward, t[c - stride], t[c], t[c + stride], dy);
        const double conduction = curvature(t[c - 1], t[c], t[c + 1], dx) +
                                  curvature(t[c - stride], t[c], t[c + stride], dy);
        rate[c] = kappa * conduction - advection;
      }
    }
    add_scaled(t, dt, rate, n);
  }

private:
  Grid grid_;
  double viscosity_;
  double diffusivity_;
  double courant_;
  std::vector<double> u_star_;
  std::vector<double> v_star_;
  std::vector<double> source_;
  std::vector<double> scratch_;
};

// ---------------------------------------------------------------------------------------------
// Passive tracers

class Tracers {
public:
  explicit Tracers(const Settings &settings)
      : count_(settings.tracers), width_(settings.width), height_(settings.height),
        x_(settings.tracers), y_(settings.tracers) {
    std::mt19937 engine(settings.seed + 1);
    std::uniform_real_distribution<double> unit(0.05, 0.95);
    for (int k = 0; k < count_; ++k) {
      x_[k] = width_ * unit(engine);
      y_[k] = 0.5 * height_ * unit(engine);
    }
  }

  void advance(const State &state, const Grid &grid, double dt) {
    const int count = count_, stride = grid.stride(), n = grid.size();
    const double dx = grid.dx, dy = grid.dy;
    const double right = width_ - 1e-9, top = height_ - 1e-9;
    const double *u = state.u.data();
    const double *v = state.v.data();
    double *x = x_.data();
    double *y = y_.data();
#pragma omp target teams distribute parallel for map(to : u[0 : n], v[0 : n])                      \
    map(tofrom : x[0 : count], y[0 : count])
    for (int k = 0; k < count; ++k) {
      const int i = static_cast<int>(x[k] / dx);
      const int j = static_cast<int>(y[k] / dy);
      const int c = (j + 1) * stride + i + 1;
      const double fx = x[k] / dx - i;
      const double fy = y[k] / dy - j;
      const double across = (1.0 - fx) * u[c - 1] + fx * u[c];
      const double upward = (1.0 - fy) * v[c - stride] + fy * v[c];
      x[k] = std::fmin(std::fmax(x[k] + dt * across, 0.0), right);
      y[k] = std::fmin(std::fmax(y[k] + dt * upward, 0.0), top);
    }
  }

  std::array<int, kHistogramBins> by_height() const {
    std::array<int, kHistogramBins> bins{};
    for (int k = 0; k < count_; ++k) {
      const int bin = static_cast<int>(y_[k] / height_ * kHistogramBins);
      bins[std::min(bin, kHistogramBins - 1)] += 1;
    }
    return bins;
  }

  // 0 when all are at one height, 1 when they are spread evenly.
  double mixing() const {
    double entropy = 0.0;
    for (const int members : by_height()) {
      if (members > 0) {
        const double share = static_cast<double>(members) / count_;
        entropy -= share * std::log(share);
      }
    }
    return entropy / std::log(static_cast<double>(kHistogramBins));
  }

  void write(std::ostream &out) const {
    out << "x,y\n";
    for (int k = 0; k < count_; ++k)
      out << x_[k] << ',' << y_[k] << '\n';
  }

private:
  int count_;
  double width_;
  double height_;
  std::vector<double> x_;
  std::vector<double> y_;
};

// ---------------------------------------------------------------------------------------------
// Measurements

struct Sample {
  int step;
  double time;
  double energy;
  double nusselt;
  double divergence;
  double mixing;
};

double kinetic_energy(const State &state, const Grid &grid) {
  const int n = grid.size();
  const double *u = state.u.data();
  const double *v = state.v.data();
  return 0.5 * (dot(u, u, n) + dot(v, v, n)) * grid.dx * grid.dy;
}

double nusselt_number(const State &state, const Grid &grid) {
  double gradient = 0.0;
  for (int i = 1; i <= grid.nx; ++i)
    gradient += (0.5 - state.temperature[grid.index(i, 1)]) / (0.5 * grid.dy);
  return gradient / grid.nx;
}

double largest_divergence(const State &state, const Grid &grid) {
  double largest = 0.0;
  for (int j = 1; j <= grid.ny; ++j) {
    for (int i = 1; i <= grid.nx; ++i) {
      const int c = grid.index(i, j);
      const double across = (state.u[c] - state.u[c - 1]) / grid.dx;
      const double upward = (state.v[c] - state.v[c - grid.stride()]) / grid.dy;
      largest = std::max(largest, std::abs(across + upward));
    }
  }
  return largest;
}

std::vector<double> mean_profile(const std::vector<double> &field, const Grid &grid) {
  std::vector<double> means(grid.ny);
  for (int j = 1; j <= grid.ny; ++j) {
    const double *row = field.data() + grid.index(1, j);
    means[j - 1] = std::accumulate(row, row + grid.nx, 0.0) / grid.nx;
  }
  return means;
}

template <typename T> class RunningStatistics {
public:
  void add(T value) {
    ++count_;
    const double change = value - mean_;
    mean_ += change / count_;
    squares_ += change * (value - mean_);
    largest_ = count_ == 1 ? value : std::max(largest_, value);
  }

  double mean() const { return mean_; }
  T largest() const { return largest_; }
  double deviation() const { return count_ > 1 ? std::sqrt(squares_ / (count_ - 1)) : 0.0; }

private:
  long count_ = 0;
  double mean_ = 0.0;
  double squares_ = 0.0;
  T largest_{};
};

class History {
public:
  void record(const Sample &sample) { samples_.push_back(sample); }

  static void print_header() {
    std::printf("%6s %10s %13s %10s %11s %8s\n", "step", "time", "energy", "nusselt", "divergence",
                "mixing");
  }

  static void print(const Sample &sample) {
    std::printf("%6d %10.4f %13.6e %10.5f %11.1e %8.4f\n", sample.step, sample.time, sample.energy,
                sample.nusselt, sample.divergence, sample.mixing);
  }

  // The exponent of the energy's growth, by least squares.
  double growth_rate() const {
    double sum_t = 0.0, sum_e = 0.0, sum_tt = 0.0, sum_te = 0.0;
    int used = 0;
    for (const Sample &sample : samples_) {
      if (sample.energy <= 0.0)
        continue;
      const double logarithm = std::log(sample.energy);
      sum_t += sample.time;
      sum_e += logarithm;
      sum_tt += sample.time * sample.time;
      sum_te += sample.time * logarithm;
      ++used;
    }
    const double spread = used * sum_tt - sum_t * sum_t;
    return spread > 0.0 ? (used * sum_te - sum_t * sum_e) / spread : 0.0;
  }

  double peak_nusselt() const {
    const auto peak =
        std::max_element(samples_.begin(), samples_.end(),
                         [](const Sample &a, const Sample &b) { return a.nusselt < b.nusselt; });
    return peak == samples_.end() ? 0.0 : peak->nusselt;
  }

  void write(std::ostream &out) const {
    out << "step,time,energy,nusselt,divergence,mixing\n";
    for (const Sample &sample : samples_) {
      out << sample.step << ',' << sample.time << ',' << sample.energy << ',' << sample.nusselt
          << ',' << sample.divergence << ',' << sample.mixing << '\n';
    }
  }

private:
  std::vector<Sample> samples_;
};

// ---------------------------------------------------------------------------------------------
// Output

class Writer {
public:
  virtual ~Writer() = default;
  virtual const char *suffix() const = 0;
  virtual void write(std::ostream &out, const State &state, const Grid &grid) const = 0;
};

class VtkWriter : public Writer {
public:
  const char *suffix() const override { return ".vtk"; }

  void write(std::ostream &out, const State &state, const Grid &grid) const override {
    out << "# vtk DataFile Version 3.0\n"
        << "time " << state.time << "\nASCII\nDATASET STRUCTURED_POINTS\n"
        << "DIMENSIONS " << grid.nx << ' ' << grid.ny << " 1\n"
        << "ORIGIN " << grid.x(1) << ' ' << grid.y(1) << " 0\n"
        << "SPACING " << grid.dx << ' ' << grid.dy << " 1\n"
        << "POINT_DATA " << grid.nx * grid.ny << '\n';
    write_scalars(out, "temperature", state.temperature, grid);
    write_scalars(out, "pressure", state.pressure, grid);
    out << "VECTORS velocity double\n";
    for (int j = 1; j <= grid.ny; ++j) {
      for (int i = 1; i <= grid.nx; ++i) {
        const int c = grid.index(i, j);
        out << 0.5 * (state.u[c] + state.u[c - 1]) << ' '
            << 0.5 * (state.v[c] + state.v[c - grid.stride()]) << " 0\n";
      }
    }
  }

private:
  static void write_scalars(std::ostream &out, const char *name, const std::vector<double> &field,
                            const Grid &grid) {
    out << "SCALARS " << name << " double 1\nLOOKUP_TABLE default\n";
    for (int j = 1; j <= grid.ny; ++j)
      for (int i = 1; i <= grid.nx; ++i)
        out << field[grid.index(i, j)] << '\n';
  }
};

class ImageWriter : public Writer {
public:
  const char *suffix() const override { return ".ppm"; }

  void write(std::ostream &out, const State &state, const Grid &grid) const override {
    out << "P6\n" << grid.nx << ' ' << grid.ny << "\n255\n";
    for (int j = grid.ny; j >= 1; --j) {
      for (int i = 1; i <= grid.nx; ++i) {
        const double warmth = state.temperature[grid.index(i, j)] + 0.5;
        out.put(static_cast<char>(channel(2.0 * warmth)));
        out.put(static_cast<char>(channel(1.0 - std::abs(2.0 * warmth - 1.0))));
        out.put(static_cast<char>(channel(2.0 - 2.0 * warmth)));
      }
    }
  }

private:
  static std::uint8_t channel(double level) {
    return static_cast<std::uint8_t>(255.0 * std::min(std::max(level, 0.0), 1.0));
  }
};

class ProfileWriter : public Writer {
public:
  const char *suffix() const override { return ".profile.csv"; }

  void write(std::ostream &out, const State &state, const Grid &grid) const override {
    const std::vector<double> temperature = mean_profile(state.temperature, grid);
    const std::vector<double> wind = mean_profile(state.u, grid);
    out << "y,temperature,wind\n";
    for (int j = 0; j < grid.ny; ++j)
      out << grid.y(j + 1) << ',' << temperature[j] << ',' << wind[j] << '\n';
  }
};

std::ofstream create(const std::string &path) {
  std::ofstream out(path, std::ios::binary);
  if (!out)
    throw std::runtime_error("cannot write " + path);
  return out;
}

void write_results(const std::string &prefix, const State &state, const Grid &grid,
                   const Tracers &tracers, const History &history) {
  std::vector<std::unique_ptr<Writer>> writers;
  writers.push_back(std::make_unique<VtkWriter>());
  writers.push_back(std::make_unique<ImageWriter>());
  writers.push_back(std::make_unique<ProfileWriter>());
  for (const auto &writer : writers) {
    std::ofstream out = create(prefix + writer->suffix());
    writer->write(out, state, grid);
  }
  std::ofstream positions = create(prefix + ".tracers.csv");
  tracers.write(positions);
  std::ofstream series = create(prefix + ".history.csv");
  history.write(series);
}

// ---------------------------------------------------------------------------------------------
// The run

Sample measure(int step, const State &state, const Grid &grid, const Tracers &tracers) {
  Sample sample;
  sample.step = step;
  sample.time = state.time;
  sample.energy = kinetic_energy(state, grid);
  sample.nusselt = nusselt_number(state, grid);
  sample.divergence = largest_divergence(state, grid);
  sample.mixing = tracers.mixing();
  return sample;
}

void print_summary(const History &history, const RunningStatistics<int> &iterations,
                   const RunningStatistics<double> &steps, int unconverged) {
  std::printf("growth rate of the energy   %.4f\n", history.growth_rate());
  std::printf("peak Nusselt number         %.4f\n", history.peak_nusselt());
  std::printf("pressure iterations         %.1f +- %.1f, at most %d\n", iterations.mean(),
              iterations.deviation(), iterations.largest());
  std::printf("longest time step           %.3e\n", steps.largest());
  std::printf("time step                   %.3e +- %.1e\n", steps.mean(), steps.deviation());
  if (unconverged > 0)
    std::printf("unconverged solves          %d\n", unconverged);
}

void simulate(const Settings &settings, Logger &log) {
  const Grid grid(settings);
  State state(grid.size());
  Integrator integrator(grid, settings);
  Tracers tracers(settings);
  History history;
  Profile profile;
  RunningStatistics<int> iterations;
  RunningStatistics<double> steps;
  int unconverged = 0;

  if (log.enabled(Level::Debug)) {
    std::ostringstream message;
    message << "viscosity " << settings.viscosity() << ", diffusivity " << settings.diffusivity()
            << ", " << grid.size() << " cells with ghosts";
    log.write(Level::Debug, message.str());
  }
  if (grid.dx > 2.0 * grid.dy || grid.dy > 2.0 * grid.dx)
    log.write(Level::Warning, "the cells are far from square, so the solver will be slow");

  set_initial_state(state, grid, settings);
  History::print_header();
  Stopwatch watch;
  for (int step = 1; step <= settings.steps; ++step) {
    const double dt = integrator.stable_step(state);
    integrator.predict(state, dt);
    profile.add(kMomentum, watch.lap());

    const Convergence convergence = integrator.project(state, settings, dt);
    profile.add(kPressure, watch.lap());
    iterations.add(convergence.iterations);
    if (convergence.residual > settings.tolerance)
      ++unconverged;

    integrator.transport_heat(state, dt);
    profile.add(kHeat, watch.lap());

    tracers.advance(state, grid, dt);
    profile.add(kTracers, watch.lap());

    state.time += dt;
    steps.add(dt);
    if (step % settings.report_every == 0 || step == settings.steps) {
      const Sample sample = measure(step, state, grid, tracers);
      History::print(sample);
      history.record(sample);
      profile.add(kOutput, watch.lap());
    }
  }

  print_summary(history, iterations, steps, unconverged);
  if (unconverged > 0)
    log.write(Level::Warning, "raise max_iterations: some pressure solves stopped early");
  if (!settings.output.empty()) {
    write_results(settings.output, state, grid, tracers, history);
    profile.add(kOutput, watch.lap());
    log.write(Level::Info, "wrote " + settings.output + ".*");
  }
  if (log.enabled(Level::Debug))
    profile.print(std::clog);
}

} // namespace flow

int main(int argc, char **argv) {
  flow::Logger log(std::clog);
  try {
    const flow::Settings settings = flow::read_settings(argc, argv);
    if (settings.verbose)
      log.set_level(flow::Level::Debug);
    log.write(flow::Level::Info, flow::describe(settings));
    flow::simulate(settings, log);
  } catch (const std::invalid_argument &error) {
    log.write(flow::Level::Error, error.what());
    return 2;
  } catch (const std::exception &error) {
    log.write(flow::Level::Error, error.what());
    return 1;
  }
  return log.problems() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

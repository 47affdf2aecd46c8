#pragma once

#include <bonsam/io/file_writer.h>

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <vector>

/// Heights at 0, 1, 2 and so on. There are at least two, and none is negative.
struct Curve {
  const char* name;
  const char* colour;
  std::vector<double> heights;
};

/// Draws curves of equal length as SVG.
inline void writeLinePlot(const char* file, const std::vector<Curve>& curves, const char* xLabel, const char* yLabel) {
  constexpr double kWidth = 560;
  constexpr double kHeight = 260;
  constexpr int kTicks = 4;
  const auto length = static_cast<double>(curves.front().heights.size());
  double top = 0;
  for (const Curve& curve : curves) top = std::max(top, *std::max_element(curve.heights.begin(), curve.heights.end()));

  std::ostringstream svg;
  svg << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-60 -40 640 350' font-family='sans-serif' font-size='13'>\n"
      << "<rect x='-60' y='-40' width='640' height='350' fill='white'/>\n";
  const auto label = [&](double x, double y, const char* anchor, const auto& text, const char* colour) {
    svg.precision(3);
    svg << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "' fill='" << colour << "'>";
    svg.precision(2);
    svg << text << "</text>\n";
  };
  for (int tick = 0; tick <= kTicks; ++tick) {
    const double share = 1.0 * tick / kTicks;
    label(-8, kHeight * (1 - share) + 4, "end", share * top, "black");
    label(kWidth * share, kHeight + 18, "middle", static_cast<int>(share * length), "black");
    svg << "<path stroke='#ddd' d='M0 " << static_cast<int>(kHeight * share) << "h560'/>\n";
  }
  label(kWidth / 2, kHeight + 40, "middle", xLabel, "black");
  label(-50, -20, "start", yLabel, "black");
  double legendY = 0;
  for (const Curve& curve : curves) {
    label(10, legendY += 18, "start", curve.name, curve.colour);
    svg.precision(4);
    svg << "<polyline fill='none' stroke-width='2' stroke='" << curve.colour << "' points='";
    double x = 0;
    for (const double height : curve.heights)
      svg << kWidth * x++ / length << ',' << kHeight * (1 - height / top) << ' ';
    svg << "'/>\n";
  }
  svg << "</svg>\n";
  bonsam::FileWriter output(file);
  output.write(svg.str());
  output.commit();
}

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

#include "bonsam/io/graph_file.h"

namespace bonsam::test {

/// Gives a test a folder of its own.
class FileFixture : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "bonsam-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }

  void save(const std::string& name, const std::string& text) const { std::ofstream(path(name)) << text; }

  [[nodiscard]] std::string load(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  [[nodiscard]] GraphFile parse(const std::string& text, std::optional<Dialect> dialect = std::nullopt) const {
    save("graph", text);
    return readGraph(path("graph"), dialect);
  }

  /// The message with which the text is refused.
  [[nodiscard]] std::string refusal(const std::string& text, std::optional<Dialect> dialect = std::nullopt) const {
    try {
      return "accepted, with " + std::to_string(parse(text, dialect).measurements.size()) + " measurements";
    } catch (const FileError& error) {
      return error.what();
    }
  }

 private:
  std::filesystem::path folder_;
};

inline void expectSameGraph(const GraphFile& a, const GraphFile& b) {
  ASSERT_EQ(a.vertices.size(), b.vertices.size());
  ASSERT_EQ(a.measurements.size(), b.measurements.size());
  for (std::size_t i = 0; i < a.vertices.size(); ++i) {
    const auto fields = [i](const GraphFile& graph) {
      const GraphFile::Vertex& vertex = graph.vertices[i];
      return std::tuple(vertex.kind, vertex.id, vertex.value);
    };
    ASSERT_EQ(fields(a), fields(b));
  }
  for (std::size_t i = 0; i < a.measurements.size(); ++i) {
    const auto fields = [i](const GraphFile& graph) {
      const GraphFile::Measurement& m = graph.measurements[i];
      return std::tuple(m.kind, m.from, m.to, m.value, graph.informations[m.information]);
    };
    ASSERT_EQ(fields(a), fields(b));
  }
}

}  // namespace bonsam::test

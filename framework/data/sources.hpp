#pragma once

#include <string>
#include <vector>

#include <schatten/data/preprocessing.hpp>
#include <schatten/data/readers/matrix.hpp>
#include <schatten/data/remarks.hpp>
#include <schatten/data/request.hpp>

// The steps between a request and its examples, which loading and inspecting share.
namespace schatten::readers {

struct Source {
  /// For messages.
  std::string name;
  Matrix matrix;
  /// The options that it was read with.
  Options options;
};

/// The request's data_options(), checked. Those that it leaves unset come from `inherited`.
Options resolved_options(const DataRequest& request, const OptionValues& inherited = {});

/// Finds and reads one file. `options` are data_options(); if `binarizes`, their "binarize" will be applied.
Source read_source(const SplitRequest& split, const Options& options, const std::filesystem::path& base,
                   bool binarizes, Remarks& remarks, const std::string& kin_format = {},
                   const Preprocessing& trained = {});

/// Gives the sources one index base, one width and one vocabulary, and records these in `record`. If that has
/// columns already, it is a trained model's, and the sources must fit it. Otherwise the first source decides,
/// and the vocabulary of raw text comes from its `training_rows`.
void align_columns(std::vector<Source>& sources, const std::vector<std::size_t>& training_rows,
                   const Options& options, const std::filesystem::path& base, Preprocessing& record,
                   Remarks& remarks);

std::vector<std::size_t> all_rows(std::size_t count);

}  // namespace schatten::readers

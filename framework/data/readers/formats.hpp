#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <schatten/core/options.hpp>
#include <schatten/data/readers/input.hpp>
#include <schatten/data/readers/matrix.hpp>
#include <schatten/data/remarks.hpp>

namespace schatten::readers {

/// One reading of one file. Its remarks and errors leave the file's name to the caller.
struct Reading {
  /// Of split_options().
  Options options;
  /// Set if the values are only to be binarised: see Values.
  std::optional<double> threshold;
  /// The format of the training file, if this is another file of its data set.
  std::string kin_format;
  /// Whether a table's cells are categories, and whether a cell may be missing. Those become NaN.
  bool wants_words = false;
  bool allows_missing = false;
  /// A trained model's categories.
  std::set<std::string> known_words;
  /// Otherwise -1 and +1 become 0 and 1.
  bool keeps_spins = false;
  /// Content from a program's memory has rows, and no lines that its user could look up.
  bool has_lines = true;
  /// Gives the words and phrases that raw text will be counted in, if those are settled.
  std::function<std::vector<std::string>()> vocabulary;
  Remarks remarks;
  /// The arrays of numbers that a container was found to hold.
  std::vector<std::string> variables;

  std::optional<bool> flag(const std::string& name) const {
    return options.has(name) ? std::optional(options.flag(name)) : std::nullopt;
  }
  std::string text(const std::string& name) const { return options.has(name) ? options.text(name) : ""; }
};

/// Recognises the format, reads it, and applies the options. The result has rows, columns, and values that
/// are finite or allowed to be missing.
Matrix read_matrix(const std::filesystem::path& path, Reading& reading);
Matrix read_matrix(Input& input, Reading& reading);

// One function per format. Those for text take the result of as_text().

class ZipArchive;

bool is_idx(std::string_view start);
Matrix read_idx(Input& input, Reading& reading);
Matrix read_npy(Input& input, Reading& reading);
Matrix read_npz_matrix(ZipArchive& archive, Reading& reading);

bool is_matlab(std::string_view start);
Matrix read_matlab(Input& input, Reading& reading);
bool is_matlab4(std::string_view start);
Matrix read_matlab4(Input& input, Reading& reading);
/// Nothing is consumed.
bool is_hdf5(Input& input);
Matrix read_hdf5(Input& input, bool is_matlab, Reading& reading);
bool is_safetensors(std::string_view start);
Matrix read_safetensors(Input& input, Reading& reading);

bool is_matrix_market(std::string_view sample);
Matrix read_matrix_market(Input& input, Reading& reading);
bool is_uci(std::string_view sample);
Matrix read_uci(Input& input, Reading& reading);

/// svmlight and LDA-C: rows of id:value.
bool is_pairs(std::string_view sample);
Matrix read_pairs(Input& input, Reading& reading);

Matrix read_table(Input& input, Reading& reading);
/// Rows such as 010110.
bool is_bits(std::string_view sample);
Matrix read_bits(Input& input, Reading& reading);
Matrix read_word_table(Input& input, Reading& reading);
bool is_arff(std::string_view sample);
Matrix read_arff(Input& input, Reading& reading);

bool is_fasta(std::string_view sample);
Matrix read_fasta(Input& input, Reading& reading);
bool is_stockholm(std::string_view sample);
Matrix read_stockholm(Input& input, Reading& reading);

bool is_prose(std::string_view sample);
Matrix read_document_lines(Input& input, Reading& reading);
Matrix read_document_column(Input& input, Reading& reading);
Matrix read_document_folder(const std::filesystem::path& folder, Reading& reading);

/// Whole lines from the start of a text, enough to tell its layout. Nothing is consumed.
std::string_view sample_of(Input& input);

/// Which columns "label_column" names.
std::vector<bool> label_columns(const Reading& reading, std::size_t columns,
                                const std::vector<std::string>& names);
/// A column by its number from 0, or from the end if negative.
std::size_t column_at(std::int64_t number, std::size_t columns, std::string_view option);

}  // namespace schatten::readers

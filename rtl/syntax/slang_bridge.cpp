// The bridge to slang: runs its lexer or parser on text in memory, and flattens the result.
#include "rtl/syntax/parse_guard.h"
#include "rtl/syntax/syntax.h"

#include <slang/diagnostics/LexerDiags.h>
#include <slang/diagnostics/ParserDiags.h>
#include <slang/diagnostics/PreprocessorDiags.h>
#include <slang/parsing/Parser.h>
#include <slang/parsing/Preprocessor.h>
#include <slang/syntax/AllSyntax.h>
#include <slang/text/SourceManager.h>
#include <slang/util/VersionInfo.h>

#include <unordered_set>

using slang::parsing::Token;
using slang::parsing::TriviaKind;
using slang::syntax::SyntaxNode;

namespace {

// A parse may allocate max_expansion_bytes + max_bytes_per_source_byte * size. Source without
// macros stays well within the second term.
constexpr size_t max_expansion_bytes = 512 << 20, max_bytes_per_source_byte = 100;

uint16_t get_token_kind(Token token) {
    return TOKEN_Unknown + static_cast<uint16_t>(token.kind);
}

slang::parsing::LexerOptions make_lexer_options() {
    slang::parsing::LexerOptions options;
    options.maxErrors = UINT32_MAX;
    options.languageVersion = slang::LanguageVersion::v1800_2023;
    options.enableLegacyProtect = true;
    options.allowMacroTrailingSpace = true;
    return options;
}

bool is_omitted_token(uint16_t kind, uint16_t parent) {
    if (kind == TOKEN_OpenParenthesis && parent == SYNTAX_NamedPortConnection) {
        return false;
    }
    return (kind >= TOKEN_ApostropheOpenBrace && kind <= TOKEN_CloseParenthesis) ||
           kind == TOKEN_Comma;
}

uint64_t get_token_value(Token token, std::string_view text) {
    uint16_t kind = get_token_kind(token);
    if (kind == TOKEN_IntegerLiteral) {
        return token.intValue().as<uint64_t>().value_or(NUMBER_UNKNOWN);
    }
    bool is_name = kind == TOKEN_Identifier || kind == TOKEN_SystemIdentifier;
    return is_name ? name_compute_hash(text.data(), text.size()) : 0;
}

// Returns a message for errors that drop source text without leaving a missing or skipped token in
// the tree; otherwise nullptr.
const char *describe_dropped_text(slang::DiagCode code) {
    if (code == slang::diag::ParseTreeTooDeep) {
        return "nesting is too deep";
    }
    if (code == slang::diag::UnterminatedBlockComment) {
        return "unterminated block comment";
    }
    if (code == slang::diag::RecursiveMacro) {
        return "a macro expands to itself";
    }
    if (code == slang::diag::TooManyActualMacroArgs || code == slang::diag::NotEnoughMacroArgs ||
        code == slang::diag::ExpectedMacroArgs) {
        return "a macro has the wrong number of arguments";
    }
    return code == slang::diag::MissingEndIfDirective ? "unterminated `ifdef" : nullptr;
}

struct FlatTree : SyntaxTree {
    slang::SourceManager sources;
    slang::BumpAllocator memory; // token texts point into `sources` and `memory`
    slang::BufferID buffer;
    std::vector<Syntax> nodes;
    slang::Diagnostics diagnostics; // own the names in `calls`
    std::vector<DroppedCall> calls;
    std::string directives;
    std::unordered_set<std::string_view> generated_names;
    uint32_t position = 0; // end offset of the last token

    struct Frame {
        const SyntaxNode *node;
        size_t next_child, child_count, index;
    };
    std::vector<Frame> stack; // explicit, because an operator chain's depth equals its length
    size_t started_count = 0; // number of `stack` nodes whose first token has been seen

    // Returns the offsets of `range`, or of the outermost macro call that produced it.
    std::pair<uint32_t, uint32_t> get_offsets(slang::SourceRange range) const {
        while (range.start().buffer() != buffer) {
            if (!range.start().valid() || !sources.isMacroLoc(range.start())) {
                return {position, position};
            }
            range = sources.getExpansionRange(range.start());
        }
        size_t start = range.start().offset();
        return {start, range.end().buffer() == buffer ? range.end().offset() : start};
    }

    void add_errors(uint32_t offset, size_t count) {
        error_offset = error_count ? std::min(error_offset, offset) : offset;
        error_count += count;
    }

    void append_directive_token(Token token) {
        if (get_token_kind(token) != TOKEN_LineContinuation) {
            directives.append(token.trivia().empty() ? "" : " ").append(token.rawText());
        }
    }

    void add_directive(const SyntaxNode &node) {
        const auto *definition = node.as_if<slang::syntax::DefineDirectiveSyntax>();
        const auto *removal = node.as_if<slang::syntax::UndefDirectiveSyntax>();
        if (!definition && !removal) {
            return;
        }
        Token name = definition ? definition->name : removal->name;
        if (sources.isMacroLoc(node.getFirstToken().location())) {
            generated_names.insert(name.valueText());
        }
        if (name.isMissing() || !generated_names.contains(name.valueText())) {
            return;
        }
        directives.append(definition ? "`define " : "`undef ").append(name.rawText());
        if (definition) {
            directives +=
                definition->formalArguments ? definition->formalArguments->toString() : "";
            directives += ' ';
            for (Token token : definition->body) {
                append_directive_token(token);
            }
        }
        directives += '\n';
    }

    void add_token(Token token) {
        for (const auto &trivia : token.trivia()) {
            if (trivia.kind == TriviaKind::Directive) {
                add_directive(*trivia.syntax());
            }
            if (trivia.kind == TriviaKind::SkippedTokens && !trivia.getSkippedTokens().empty()) {
                auto skipped = trivia.getSkippedTokens();
                add_errors(get_offsets(skipped.front().range()).first, skipped.size());
            }
        }
        uint16_t kind = get_token_kind(token);
        if (kind == TOKEN_Placeholder || kind == TOKEN_EndOfFile) {
            return;
        }
        if (token.isMissing()) {
            add_errors(position, 1);
            return;
        }
        auto [start, end] = get_offsets(token.range());
        position = end;
        for (; started_count < stack.size(); started_count++) {
            nodes[stack[started_count].index].start = start;
        }
        if (!is_omitted_token(kind, nodes[stack.back().index].kind)) {
            auto text = kind == TOKEN_Identifier ? token.valueText() : token.rawText();
            nodes.push_back({text.data(), get_token_value(token, text),
                             static_cast<uint32_t>(text.size()), 1, start, end, kind});
        }
    }

    void open_node(const SyntaxNode *node) {
        stack.push_back({node, 0, node->getChildCount(), nodes.size()});
        nodes.push_back({nullptr, 0, 0, 1, position, position, static_cast<uint16_t>(node->kind)});
    }

    void close_node() {
        size_t index = stack.back().index;
        stack.pop_back();
        started_count = std::min(started_count, stack.size());
        nodes[index].size = nodes.size() - index;
        nodes[index].end = std::max(position, nodes[index].start);
        if (nodes[index].kind == SYNTAX_AttributeInstance) {
            nodes.resize(index);
        }
    }

    void flatten_tree(const SyntaxNode *compilation_unit) {
        open_node(compilation_unit);
        while (!stack.empty()) {
            Frame &frame = stack.back();
            size_t child = frame.next_child++;
            if (child == frame.child_count) {
                close_node();
            } else if (const SyntaxNode *node = frame.node->childNode(child)) {
                open_node(node);
            } else if (Token token = frame.node->childToken(child)) {
                add_token(token);
            }
        }
        root = nodes.data();
    }

    void list_dropped_calls() {
        for (const auto &diagnostic : diagnostics) {
            if (diagnostic.code == slang::diag::UnknownDirective) {
                calls.push_back({get_offsets({diagnostic.location, diagnostic.location}).first,
                                 std::get<std::string>(diagnostic.args[0]).c_str()});
            }
        }
        dropped_calls = calls.data();
        dropped_call_count = calls.size();
    }

    // Produces an empty tree, with an error located just before the next unread token.
    void abort_parse(slang::parsing::Preprocessor &preprocessor, const char *cause) {
        nodes = {{nullptr, 0, 0, 1, 0, 0, SYNTAX_CompilationUnit}};
        root = nodes.data();
        error_count = 1;
        error_message = cause;
        limit_exceeded = true;
        try {
            ParseGuard guard(1 << 20);
            size_t next = get_offsets(preprocessor.next().range()).first;
            size_t last = sources.getSourceText(buffer).substr(0, next).find_last_not_of(" \t\n");
            error_offset = last < next ? last : 0;
        } catch (const ParseLimitExceeded &) {
            error_offset = 0;
        }
    }
};

} // namespace

const char *syntax_get_parser_version(void) {
    static const std::string version = slang::VersionInfo::getVersionString();
    return version.c_str();
}

GArray *syntax_lex(const char *text, size_t size) {
    slang::SourceManager sources;
    slang::BumpAllocator memory;
    slang::Diagnostics diagnostics;
    slang::parsing::Lexer lexer(sources.assignText(std::string_view(text, size)), memory,
                                diagnostics, sources, make_lexer_options());
    std::vector<RawToken> tokens;
    tokens.reserve(size / 4);
    do {
        Token token = lexer.lex();
        auto start = static_cast<uint32_t>(std::min<size_t>(token.location().offset(), size));
        auto end = static_cast<uint32_t>(std::min(start + token.rawText().size(), size));
        tokens.push_back({start, end, get_token_kind(token)});
    } while (tokens.back().kind != TOKEN_EndOfFile);
    GArray *array = g_array_sized_new(FALSE, FALSE, sizeof(RawToken), tokens.size());
    return g_array_append_vals(array, tokens.data(), tokens.size());
}

SyntaxTree *syntax_parse(const char *text, size_t size, char *const *defines,
                         bool use_verilog_keywords) {
    slang::parsing::PreprocessorOptions preprocessor_options;
    preprocessor_options.maxIncludeDepth = 0;
    preprocessor_options.languageVersion = slang::LanguageVersion::v1800_2023;
    for (; defines && *defines; defines++) {
        preprocessor_options.predefines.emplace_back(*defines);
    }
    slang::parsing::ParserOptions parser_options;
    parser_options.languageVersion = slang::LanguageVersion::v1800_2023;
    slang::Bag options;
    options.set(preprocessor_options);
    options.set(parser_options);
    options.set(make_lexer_options());

    auto *tree = new FlatTree();
    tree->sources.setDisableLocalIncludes(true);
    slang::SourceBuffer buffer = tree->sources.assignText(std::string_view(text, size));
    tree->buffer = buffer.id;
    slang::Diagnostics &diagnostics = tree->diagnostics;
    slang::parsing::Preprocessor preprocessor(tree->sources, tree->memory, diagnostics, options);
    if (use_verilog_keywords) {
        preprocessor.setKeywordVersion(slang::parsing::KeywordVersion::v1364_2005);
    }
    preprocessor.pushSource(buffer);
    slang::parsing::Parser parser(preprocessor, options);
    const SyntaxNode *compilation_unit = nullptr;
    try {
        ParseGuard guard(max_expansion_bytes + max_bytes_per_source_byte * size);
        compilation_unit = &parser.parseCompilationUnit();
    } catch (const ParseLimitExceeded &exception) {
        tree->abort_parse(preprocessor, exception.message);
        return tree;
    }
    tree->nodes.reserve(size / 4);
    tree->flatten_tree(compilation_unit);
    tree->list_dropped_calls();
    tree->generated_directives = tree->directives.empty() ? nullptr : tree->directives.c_str();

    // The parser also synthesizes missing tokens for optional syntax, without a diagnostic.
    if (std::ranges::none_of(diagnostics, [](const auto &diagnostic) {
            return diagnostic.isError() &&
                   diagnostic.code.getSubsystem() != slang::DiagSubsystem::Preprocessor;
        })) {
        tree->error_count = 0;
    }
    tree->error_message = "syntax error";
    for (const auto &diagnostic : diagnostics) {
        if (const char *cause = describe_dropped_text(diagnostic.code)) {
            tree->error_count++;
            tree->error_offset =
                tree->get_offsets({diagnostic.location, diagnostic.location}).first;
            tree->error_message = cause;
            break;
        }
    }
    return tree;
}

void syntax_tree_free(SyntaxTree *tree) {
    delete static_cast<FlatTree *>(tree);
}

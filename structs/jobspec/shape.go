package jobspec

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parsers recurse with no limit, and a stack that overflows ends the
// process. So the shape of a text is checked before they see it.
const (
	// MaxDepth bounds the open brackets and chained operators at any point of a file.
	MaxDepth = 100
	// maxJoinBytes bounds the parser's copying: it joins a string's lines one by one.
	maxJoinBytes = 1 << 30
	// previewBytes is how much of a large file is checked first, since lexing it whole is slow.
	previewBytes = 32 << 10

	tooDeep = "brackets are nested, or operators chained, more than %d deep"
)

// closers maps each token that opens a level to the one that closes it.
var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// level is an open bracket or string.
type level struct {
	closer hclsyntax.TokenType
	// links counts the operators, or open directives, of the expression under way.
	links int
	// byLine says that a new line ends an expression.
	byLine bool
	// textBytes is the length of a string so far.
	textBytes int
}

// shape follows the depth of a stream of tokens.
type shape struct {
	levels []level
	depth  int
	// last is the latest token that is no comment or new line.
	last      hclsyntax.TokenType
	joinBytes int64
}

type lexer func(source []byte, name string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// checkShape reports whether source is safe to parse.
func (r *reader) checkShape(lex lexer, source []byte, name string, start hcl.Pos) bool {
	if len(source) > 2*previewBytes && !r.checkShape(lex, source[:previewBytes], name, start) {
		return false
	}

	tokens, _ := lex(source, name, start) // The parser reports these errors itself.
	s := shape{levels: []level{{closer: hclsyntax.TokenEOF, byLine: true}}, joinBytes: r.joinBytes}
	for _, token := range tokens[:len(tokens)-1] {
		s.step(token)

		switch {
		case s.depth > MaxDepth:
			r.tooLarge(token.Range, tooDeep, MaxDepth)
		case s.joinBytes > maxJoinBytes:
			r.tooLarge(token.Range, "the file's strings have too many lines; read long text with file()")
		case token.Type == hclsyntax.TokenNumberLit && isHugeNumber(string(token.Bytes)):
			r.fail(token.Range, "%s", numberOutOfRange)
		default:
			continue
		}
		return false
	}

	r.joinBytes = s.joinBytes
	return true
}

func (s *shape) step(token hclsyntax.Token) {
	top := &s.levels[len(s.levels)-1]

	switch closer, opens := closers[token.Type]; {
	case token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenComment:
		if top.byLine && token.Bytes[len(token.Bytes)-1] == '\n' {
			s.link(top, -top.links)
		}
		return
	case opens:
		if token.Type == hclsyntax.TokenOBrack {
			s.link(top, 1) // It may be one more index of a[i][j].
		}
		s.levels = append(s.levels, level{closer: closer, byLine: token.Type == hclsyntax.TokenOBrace})
		s.depth++
	case token.Type == top.closer && !wantsOperand(s.last):
		// Where an operand is missing, the parser drops the bracket and stays on its level.
		s.depth -= 1 + top.links
		s.levels = s.levels[:len(s.levels)-1]
	case token.Type == hclsyntax.TokenComma:
		s.link(top, -top.links)
	case token.Type == hclsyntax.TokenStar && (s.last == hclsyntax.TokenOBrack || s.last == hclsyntax.TokenDot):
		token.Type = hclsyntax.TokenIdent // A splat, not a product.
	case token.Type == hclsyntax.TokenIdent:
		s.keyword(string(token.Bytes))
	case token.Type == hclsyntax.TokenQuotedLit || token.Type == hclsyntax.TokenStringLit:
		s.joinBytes += int64(top.textBytes)
		top.textBytes += len(token.Bytes)
	case isOperator(token.Type):
		s.link(top, 1)
	}
	s.last = token.Type
}

// keyword follows the words that change how what comes after them nests.
func (s *shape) keyword(word string) {
	if s.last == hclsyntax.TokenOBrace && word == "for" {
		s.levels[len(s.levels)-1].byLine = false
	}
	if s.last != hclsyntax.TokenTemplateControl {
		return
	}

	switch text := &s.levels[len(s.levels)-2]; word {
	case "if", "for":
		s.link(text, 1)
	case "endif", "endfor":
		s.link(text, -min(1, text.links))
	}
}

func (s *shape) link(at *level, change int) {
	at.links += change
	s.depth += change
}

func isOperator(token hclsyntax.TokenType) bool {
	switch token {
	case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash, hclsyntax.TokenPercent,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq, hclsyntax.TokenAnd, hclsyntax.TokenOr,
		hclsyntax.TokenBang, hclsyntax.TokenQuestion, hclsyntax.TokenDot:
		return true
	}
	return false
}

func wantsOperand(token hclsyntax.TokenType) bool {
	return isOperator(token) || token == hclsyntax.TokenEqual || token == hclsyntax.TokenColon
}

// checkJSONShape reports whether source is safe to parse as JSON.
func (r *reader) checkJSONShape(name string, source []byte) bool {
	where := hcl.Range{Filename: name, Start: hcl.InitialPos}
	var depth, digits int
	var inString, escaped bool

	for _, character := range source {
		if digits++; inString || character < '0' || character > '9' {
			digits = 0
		}

		switch {
		case character == '\n':
			where.Start = hcl.Pos{Line: where.Start.Line + 1}
			inString, escaped = false, false
		case inString:
			inString = escaped || character != '"'
			escaped = !escaped && character == '\\'
		case character == '"':
			inString = true
		case character == '[' || character == '{':
			depth++
		case character == ']' || character == '}':
			depth = max(0, depth-1)
		}

		if depth > MaxDepth {
			r.tooLarge(where, tooDeep, MaxDepth)
			return false
		}
		if digits > maxNumberLength {
			r.fail(where, "%s", numberOutOfRange)
			return false
		}
		where.Start.Column++
	}
	return true
}

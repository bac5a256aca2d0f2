package calve.flink;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.NestedFieldReferenceExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Writes Flink's filters as Calve's predicates. One is left out unless it passes every row that Flink's would, and
 * Flink still tests each row.
 */
final class FilterText {
  private static final Map<FunctionDefinition, String> SIGNS =
      Map.of(BuiltInFunctionDefinitions.EQUALS, "=", BuiltInFunctionDefinitions.NOT_EQUALS, "<>",
          BuiltInFunctionDefinitions.LESS_THAN, "<", BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL,
          "<=", BuiltInFunctionDefinitions.GREATER_THAN, ">", BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL, ">=");

  private final RowType table;
  private final Map<String, List<String>> paths;

  private record Operand(String text, LogicalType type) {}

  /** {@code paths} leads from the names that filters use to the table's fields. */
  FilterText(RowType table, Map<String, List<String>> paths) {
    this.table = table;
    this.paths = paths;
  }

  Optional<String> of(Expression filter) {
    return Optional.ofNullable(predicate(filter, false));
  }

  // These give null for what cannot be said.

  private String predicate(Expression filter, boolean negated) {
    if (!(filter instanceof CallExpression call)) {
      Operand flag = column(filter);
      return flag != null ? flag.text : null;
    }
    FunctionDefinition function = call.getFunctionDefinition();
    List<Expression> operands = call.getChildren();
    if (function == BuiltInFunctionDefinitions.AND || function == BuiltInFunctionDefinitions.OR) {
      List<String> parts = termsOf(call).stream().map(term -> predicate(term, negated)).toList();
      String word = function == BuiltInFunctionDefinitions.AND ? " AND " : " OR ";
      return parts.contains(null) ? null : "(" + String.join(word, parts) + ")";
    }
    if (function == BuiltInFunctionDefinitions.NOT) {
      String inner = predicate(operands.get(0), true);
      return inner != null ? "NOT (" + inner + ")" : null;
    }
    if (SIGNS.containsKey(function)) {
      return comparison(SIGNS.get(function), operands.get(0), operands.get(1), negated);
    }
    Operand column = operands.isEmpty() ? null : column(operands.get(0));
    if (column == null) {
      return null;
    }
    if (function == BuiltInFunctionDefinitions.IS_NULL || function == BuiltInFunctionDefinitions.IS_NOT_NULL) {
      return column.text + (function == BuiltInFunctionDefinitions.IS_NULL ? " IS NULL" : " IS NOT NULL");
    }
    boolean isPrefix = function == BuiltInFunctionDefinitions.LIKE && operands.size() == 2
        && valueOf(operands.get(1)) instanceof String pattern && pattern.matches("[^%_\\\\]*%");
    return isPrefix ? column.text + " LIKE " + quoted(valueOf(operands.get(1)).toString(), "'") : null;
  }

  /** Flink gives a long IN list as pairs within pairs, which would nest deeper than a predicate may. */
  private static List<Expression> termsOf(CallExpression junction) {
    List<Expression> terms = new ArrayList<>();
    Deque<Expression> left = new ArrayDeque<>(List.of(junction));
    while (!left.isEmpty()) {
      Expression next = left.pop();
      if (next instanceof CallExpression call && call.getFunctionDefinition() == junction.getFunctionDefinition()) {
        left.addAll(call.getChildren());
      } else {
        terms.add(next);
      }
    }
    return terms;
  }

  private String comparison(String sign, Expression left, Expression right, boolean negated) {
    boolean isMirrored = left instanceof ValueLiteralExpression;
    Operand column = column(isMirrored ? right : left);
    String literal = column != null ? literal(column.type, valueOf(isMirrored ? left : right)) : null;
    if (literal == null) {
      return null;
    }
    if (column.type instanceof DoubleType) { // Flink and Calve order NaN and -0.0 differently.
      if (negated || sign.equals("<>")) {
        return null;
      }
      sign = sign.endsWith("=") ? sign : sign + "=";
    }
    return isMirrored ? literal + " " + sign + " " + column.text : column.text + " " + sign + " " + literal;
  }

  private Operand column(Expression expression) {
    List<String> names;
    if (expression instanceof FieldReferenceExpression field) {
      names = List.of(field.getName());
    } else if (expression instanceof NestedFieldReferenceExpression field) {
      names = List.of(field.getFieldNames());
    } else {
      return null;
    }
    if (!paths.containsKey(names.get(0))) {
      return null;
    }
    List<String> path = Stream.concat(paths.get(names.get(0)).stream(), names.stream().skip(1)).toList();
    String text = path.stream().map(name -> quoted(name, "\"")).collect(Collectors.joining("."));
    return new Operand(text, ReadRequest.typeAt(table, path));
  }

  private static Object valueOf(Expression expression) {
    return expression instanceof ValueLiteralExpression literal ? literal.getValueAs(Object.class).orElse(null) : null;
  }

  /** Not for TIME, which Flink cuts to milliseconds, nor FLOAT, which it compares as a double. */
  private static String literal(LogicalType column, Object value) {
    boolean isExact = value instanceof Number && !(value instanceof Double) && !(value instanceof Float);
    BigDecimal exact = isExact ? new BigDecimal(value.toString()) : null;
    return switch (column.getTypeRoot()) {
      case BOOLEAN -> value instanceof Boolean ? value.toString() : null;
      case INTEGER, BIGINT, DECIMAL -> isExact ? exact.toPlainString() : null;
      case DOUBLE ->
        (value instanceof Double real && Double.isFinite(real)) || (isExact && exact.toPlainString().length() <= 15)
            ? quoted(value.toString(), "'")
            : null;
      case VARCHAR -> value instanceof String text ? quoted(text, "'") : null;
      case DATE -> value instanceof LocalDate ? "DATE '" + value + "'" : null;
      case TIMESTAMP_WITHOUT_TIME_ZONE ->
        value instanceof LocalDateTime time ? "TIMESTAMP '" + DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time) + "'"
                                            : null;
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> value instanceof Instant ? "TIMESTAMPTZ '" + value + "'" : null;
      default -> null;
    };
  }

  private static String quoted(String text, String quote) {
    return quote + text.replace(quote, quote + quote) + quote;
  }
}

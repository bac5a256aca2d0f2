package calve.flink;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.io.network.api.writer.SubtaskStateMapper;
import org.apache.flink.runtime.plugable.SerializationDelegate;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.StreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.MathUtils;

/**
 * Sends records of one hash to one subtask, in their order. keyBy() would sort them in a batch job, and an unaligned
 * checkpoint would let its barrier overtake them.
 */
final class OrderedPartitioner<T> extends StreamPartitioner<T> {
  private static final long serialVersionUID = 1;

  private interface Hash<T> extends Serializable {
    int of(T record);
  }

  private final Hash<T> hash;

  private OrderedPartitioner(Hash<T> hash) {
    this.hash = hash;
    disableUnalignedCheckpoints();
  }

  static DataStream<RowData> byKey(DataStream<RowData> rows, RowType type, List<String> key) {
    RowData.FieldGetter[] fields = key.stream()
                                       .map(type::getFieldIndex)
                                       .map(at -> RowData.createFieldGetter(type.getTypeAt(at).copy(true), at))
                                       .toArray(RowData.FieldGetter[] ::new);
    return route(rows, row -> {
      int sum = 0;
      for (RowData.FieldGetter field : fields) {
        sum = 31 * sum + hashOf(field.getFieldOrNull(row));
      }
      return sum;
    });
  }

  static <T> DataStream<T> toOne(DataStream<T> records) {
    return route(records, record -> 0);
  }

  private static <T> DataStream<T> route(DataStream<T> records, Hash<T> hash) {
    return new DataStream<>(records.getExecutionEnvironment(),
        new PartitionTransformation<>(records.getTransformation(), new OrderedPartitioner<>(hash)));
  }

  /** The same in every JVM, and for timestamps that the table cannot tell apart. */
  private static int hashOf(Object value) {
    if (value instanceof byte[] bytes) {
      return Arrays.hashCode(bytes);
    }
    if (value instanceof TimestampData time) {
      return Long.hashCode(time.getMillisecond());
    }
    return value == null ? 0 : value.hashCode();
  }

  @Override
  public int selectChannel(SerializationDelegate<StreamRecord<T>> record) {
    return MathUtils.murmurHash(hash.of(record.getInstance().getValue())) % numberOfChannels;
  }

  @Override
  public StreamPartitioner<T> copy() {
    return new OrderedPartitioner<>(hash);
  }

  @Override
  public SubtaskStateMapper getDownstreamSubtaskStateMapper() {
    return SubtaskStateMapper.FULL;
  }

  @Override
  public boolean isPointwise() {
    return false;
  }

  @Override
  public String toString() {
    return "ORDERED";
  }
}

#include "stream/kafka/requests.h"

#include <span>

namespace calve {
namespace {

using AdminOptions = KafkaOwned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy>;

// `send` takes the request's options and the queue for its answer. `read` sees the answer only if that is no error.
template <typename T, typename Send, typename Read>
KafkaReply<T> Request(const KafkaClient& client, rd_kafka_admin_op_t op, const std::string& action, const Send& send,
                      const Read& read) {
  const AdminOptions options(rd_kafka_AdminOptions_new(client.handle(), op));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), static_cast<int>(client.patience().count()), nullptr, 0);
  KafkaQueue queue(rd_kafka_queue_new(client.handle()));
  send(options.get(), queue.get());
  return {client, std::move(queue), [&client, action, read](rd_kafka_event_t* event) -> T {
            const rd_kafka_resp_err_t code = rd_kafka_event_error(event);
            if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.ErrorFor(code, action);
            return read(event);
          }};
}

// For librdkafka's accessors that return an array and set its length.
template <typename Get, typename Owner>
auto ItemsOf(Get get, Owner* owner) {
  size_t count = 0;
  auto* items = get(owner, &count);
  return std::span(items, count);
}

std::string TopicId(const rd_kafka_Uuid_t* id) {
  if (id == nullptr || (rd_kafka_Uuid_most_significant_bits(id) | rd_kafka_Uuid_least_significant_bits(id)) == 0) {
    return "";
  }
  // As Kafka's own tools show it.
  std::string text = rd_kafka_Uuid_base64str(id);
  for (char& c : text) c = c == '+' ? '-' : c == '/' ? '_' : c;
  return text;
}

GroupOffsets GroupOffsetsFrom(const KafkaClient& client, const rd_kafka_group_result_t* result,
                              const std::string& action) {
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(result)) {
    throw client.ErrorFor(rd_kafka_error_code(error), action);
  }
  GroupOffsets offsets;
  const rd_kafka_topic_partition_list_t* list = rd_kafka_group_result_partitions(result);
  if (list == nullptr) return offsets;
  for (const rd_kafka_topic_partition_t& item : std::span(list->elems, list->cnt)) {
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.ErrorFor(item.err, action);
    if (item.offset < 0) continue;
    GroupOffset& offset = offsets[{.topic = item.topic, .partition = item.partition}] = {.offset = item.offset};
    if (item.metadata != nullptr) offset.note.assign(static_cast<const char*>(item.metadata), item.metadata_size);
  }
  return offsets;
}

}  // namespace

std::vector<std::string> ListTopics(const KafkaClient& client, Milliseconds wait) {
  const rd_kafka_metadata_t* found = nullptr;
  const rd_kafka_resp_err_t code =
      rd_kafka_metadata(client.handle(), 1, nullptr, &found, static_cast<int>(wait.count()));
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.ErrorFor(code, "list the topics");
  const KafkaOwned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(found);
  std::vector<std::string> names;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (!std::string_view(topic.topic).starts_with("__")) names.emplace_back(topic.topic);
  }
  return names;
}

KafkaReply<TopicInfos> DescribeTopics(const KafkaClient& client, const std::vector<std::string>& topics) {
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    std::vector<const char*> names;
    names.reserve(topics.size());
    for (const std::string& topic : topics) names.push_back(topic.c_str());
    const KafkaOwned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> collection(
        rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()));
    rd_kafka_DescribeTopics(client.handle(), collection.get(), options, queue);
  };
  const auto read = [&client](rd_kafka_event_t* event) {
    TopicInfos infos;
    for (const rd_kafka_TopicDescription_t* topic :
         ItemsOf(rd_kafka_DescribeTopics_result_topics, rd_kafka_event_DescribeTopics_result(event))) {
      const std::string name = rd_kafka_TopicDescription_name(topic);
      const rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_TopicDescription_error(topic));
      if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
      if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client.ErrorFor(code, Format("read topic {}", name));
      infos[name] = {.id = TopicId(rd_kafka_TopicDescription_topic_id(topic)),
                     .partitions = static_cast<int32_t>(ItemsOf(rd_kafka_TopicDescription_partitions, topic).size())};
    }
    return infos;
  };
  return Request<TopicInfos>(client, RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, "reach Kafka", send, read);
}

KafkaReply<PartitionOffsets> ListOffsets(const KafkaClient& client, const TopicInfos& topics, TopicPoint point) {
  int64_t wanted = point.time_ms;
  if (point.kind == TopicPoint::Kind::kEarliest) wanted = RD_KAFKA_OFFSET_SPEC_EARLIEST;
  if (point.kind == TopicPoint::Kind::kLatest) wanted = RD_KAFKA_OFFSET_SPEC_LATEST;
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    const KafkaPartitionList list(rd_kafka_topic_partition_list_new(0));
    for (const auto& [name, info] : topics) {
      for (int32_t partition = 0; partition < info.partitions; ++partition) {
        rd_kafka_topic_partition_list_add(list.get(), name.c_str(), partition)->offset = wanted;
      }
    }
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_isolation_level(options, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED));
    rd_kafka_ListOffsets(client.handle(), list.get(), options, queue);
  };
  const auto read = [&client, is_time = point.kind == TopicPoint::Kind::kTime](rd_kafka_event_t* event) {
    PartitionOffsets offsets;
    for (const rd_kafka_ListOffsetsResultInfo_t* info :
         ItemsOf(rd_kafka_ListOffsets_result_infos, rd_kafka_event_ListOffsets_result(event))) {
      const rd_kafka_topic_partition_t& item = *rd_kafka_ListOffsetsResultInfo_topic_partition(info);
      // A leader that did not answer leaves its partitions with neither an offset nor an error.
      const bool is_blank = item.err == RD_KAFKA_RESP_ERR_NO_ERROR && item.offset < (is_time ? -1 : 0);
      if (is_blank || item.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        throw client.ErrorFor(is_blank ? RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE : item.err,
                              Format("find the offsets of topic {}, partition {}", item.topic, item.partition));
      }
      offsets[{.topic = item.topic, .partition = item.partition}] = item.offset;
    }
    return offsets;
  };
  return Request<PartitionOffsets>(client, RD_KAFKA_ADMIN_OP_LISTOFFSETS, "list offsets", send, read);
}

KafkaReply<GroupOffsets> ReadGroupOffsets(const KafkaClient& client, const std::string& group) {
  Assert(KafkaQueue(rd_kafka_queue_get_consumer(client.handle())) != nullptr, "the client needs a group");
  const std::string action = Format("read the offsets of consumer group {}", Quote(group));
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_ListConsumerGroupOffsets_t* request = rd_kafka_ListConsumerGroupOffsets_new(group.c_str(), nullptr);
    rd_kafka_ListConsumerGroupOffsets(client.handle(), &request, 1, options, queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(request);
  };
  const auto read = [&client, action](rd_kafka_event_t* event) {
    const auto groups =
        ItemsOf(rd_kafka_ListConsumerGroupOffsets_result_groups, rd_kafka_event_ListConsumerGroupOffsets_result(event));
    return groups.empty() ? GroupOffsets() : GroupOffsetsFrom(client, groups.front(), action);
  };
  return Request<GroupOffsets>(client, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, action, send, read);
}

KafkaReply<bool> WriteGroupOffsets(const KafkaClient& client, const std::string& group, const GroupOffsets& offsets) {
  const std::string action = Format("commit offsets to consumer group {}", Quote(group));
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    const KafkaPartitionList list(rd_kafka_topic_partition_list_new(0));
    for (const auto& [where, offset] : offsets) {
      rd_kafka_topic_partition_t& item =
          *rd_kafka_topic_partition_list_add(list.get(), where.topic.c_str(), where.partition);
      item.offset = offset.offset;
      if (offset.note.empty()) continue;
      item.metadata = rd_kafka_mem_malloc(client.handle(), offset.note.size());  // The list frees it.
      item.metadata_size = offset.note.copy(static_cast<char*>(item.metadata), offset.note.size());
    }
    rd_kafka_AlterConsumerGroupOffsets_t* request = rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get());
    rd_kafka_AlterConsumerGroupOffsets(client.handle(), &request, 1, options, queue);
    rd_kafka_AlterConsumerGroupOffsets_destroy(request);
  };
  const auto read = [&client, action](rd_kafka_event_t* event) {
    for (const rd_kafka_group_result_t* result : ItemsOf(rd_kafka_AlterConsumerGroupOffsets_result_groups,
                                                         rd_kafka_event_AlterConsumerGroupOffsets_result(event))) {
      GroupOffsetsFrom(client, result, action);
    }
    return true;
  };
  return Request<bool>(client, RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS, action, send, read);
}

}  // namespace calve

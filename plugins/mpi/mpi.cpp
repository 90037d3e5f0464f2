// One source, built against each MPI: their types and constants differ.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <list>
#include <map>
#include <string>

#include "modules/mpi_table.h"
#include "shared.hpp"

namespace {

using assay::mpi::kControl;

struct Message {
  std::string data;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct State {
  std::string message, library, delivered;
  std::list<Message> outgoing;
  std::map<int, std::deque<Message>> incoming;  // by sender
} state;

int fail(const std::string& why) {
  state.message = why;
  return 1;
}

int status_of(int error) { return error == MPI_SUCCESS ? 0 : fail(assay::mpi::error_text(error)); }

bool is_done(MPI_Request& request) {
  int done = 0;
  return MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done != 0;
}

const char* library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  state.library = text.data();
  state.library.resize(std::min(state.library.size(), state.library.find_first_of(",\n")));
  std::replace(state.library.begin(), state.library.end(), '\t', ' ');
  return state.library.c_str();
}

/// At any level of threading Open MPI takes locks, which add a quarter to a short message's time.
/// The worker that calls MPI has only one thread.
int start(int* rank, int* size) {
  if (MPI_Init(nullptr, nullptr) != MPI_SUCCESS) return fail("MPI_Init failed");
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  return status_of(MPI_Comm_size(MPI_COMM_WORLD, size));
}

int post(int to, const char* data, std::uint64_t bytes) {
  if (bytes > INT_MAX) return fail("a message is larger than 2 GiB");
  Message& message = state.outgoing.emplace_back(Message{{data, bytes}});
  return status_of(MPI_Isend(message.data.data(), static_cast<int>(bytes), MPI_BYTE, to, kControl,
                             MPI_COMM_WORLD, &message.request));
}

/// A long message needs its sender to go on, and that may have hung: it is never waited for.
void begin_receiving() {
  int waiting = 0;
  MPI_Status status;
  while (MPI_Iprobe(MPI_ANY_SOURCE, kControl, MPI_COMM_WORLD, &waiting, &status) == MPI_SUCCESS &&
         waiting != 0) {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    Message& message = state.incoming[status.MPI_SOURCE].emplace_back();
    message.data.resize(bytes);
    MPI_Irecv(message.data.data(), bytes, MPI_BYTE, status.MPI_SOURCE, kControl, MPI_COMM_WORLD,
              &message.request);
  }
}

int poll(const char** data, std::uint64_t* bytes) {
  begin_receiving();
  for (auto& [from, messages] : state.incoming) {
    if (!is_done(messages.front().request)) continue;
    const int sender = from;
    state.delivered = std::move(messages.front().data);
    messages.pop_front();
    if (messages.empty()) state.incoming.erase(sender);
    *data = state.delivered.data();
    *bytes = state.delivered.size();
    return sender;
  }
  state.outgoing.remove_if([](Message& message) { return is_done(message.request); });
  return -1;
}

void finish() {
  for (Message& message : state.outgoing) MPI_Wait(&message.request, MPI_STATUS_IGNORE);
  MPI_Finalize();
}

}  // namespace

const assay_mpi* assay_mpi_entry() {
  static const assay_mpi table{.version = ASSAY_MPI_VERSION,
                               .message = [] { return state.message.c_str(); },
                               .library = library,
                               .start = start,
                               .finish = finish,
                               .abort = [](int code) { MPI_Abort(MPI_COMM_WORLD, code); },
                               .post = post,
                               .poll = poll};
  return &table;
}

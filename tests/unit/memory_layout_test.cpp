// From made-up lists of memory modules to findings.
#include "host/memory_layout.hpp"

#include <fmt/format.h>

#include "core/sizes.hpp"
#include "host/memory_slots.hpp"
#include "made_up_reports.hpp"
#include "measure/specified_rate.hpp"

namespace assay {
namespace {

using Slots = std::vector<MemorySlot>;

std::string smbios_table(const Slots& slots, char type = 0x1A, unsigned detail = 0x2080) {
  std::string table("\0\4\0\0\0\0", 6);  // a structure of another type, with no strings
  for (const MemorySlot& slot : slots) {
    std::string fields(0x28, '\0');
    const auto put = [&](std::size_t offset, std::size_t bytes, std::uint64_t value) {
      for (std::size_t i = 0; i < bytes; ++i)
        fields[offset + i] = static_cast<char>(value >> 8 * i);
    };
    put(0, 2, 17 | fields.size() << 8);
    put(0x0C, 2, std::min<std::uint64_t>(slot.bytes / kMiB, 0x7FFF));
    put(0x10, 2, 1 | 2 << 8);
    fields[0x12] = type;
    put(0x13, 2, detail);
    put(0x15, 2, slot.rated_speed);
    put(0x1C, 4, slot.bytes / kMiB);
    put(0x20, 2, slot.actual_speed);
    table += fields + slot.name + '\0' + slot.bank + '\0' + '\0';
  }
  return table;
}

/// Eight channels of two slots, with a module in the first of each.
Slots full_board(bool named = true) {
  Slots slots;
  for (int i = 0; i < 16; ++i) {
    const char channel = static_cast<char>('A' + i / 2);
    slots.push_back(
        {named ? fmt::format("DIMM_{}{}", channel, i % 2) : fmt::format("A{}", i + 1), "none"});
    if (i % 2 == 0) slots.back() = {slots.back().name, "none", 32 * kGiB, 3200, 3200};
  }
  return slots;
}

Report milan_report(const Texts& files) {
  const testing::Scratch root;
  for (const auto& [name, text] : files) root.write(name, text);
  Report report = cpu_report();
  Host& host = report.hosts[0];
  host.cpu_model = "AMD EPYC 7543 32-Core Processor";
  host.cpu_generation = "Zen 3";
  host.memory_bytes = 100 * kGiB;
  host.memory_layout = read_memory_layout(root.path(), host);
  report.results[0].level = "memory";
  return report;
}

Report milan_with(const Slots& slots) {
  return milan_report({{"sys/firmware/dmi/tables/DMI", smbios_table(slots)}});
}

TEST(MemoryLayout, AModuleInEachChannelIsHealthy) {
  for (const bool named : {true, false}) {
    const Report report = milan_with(full_board(named));
    EXPECT_EQ(report.hosts[0].memory_layout.value().filled_channels, 8U);
    EXPECT_EQ(report.hosts[0].memory_layout.value().speed, 3200e6);
    EXPECT_THAT(codes_of(report), IsEmpty());
  }
  Slots small = full_board(false);
  std::erase_if(small, [](const MemorySlot& each) { return each.bytes == 0; });
  small.resize(4);
  EXPECT_THAT(codes_of(milan_with(small)), IsEmpty()) << "the board has no more slots";
}

TEST(MemoryLayout, EmptyAndUnbalancedChannelsAreFindings) {
  for (const bool named : {true, false}) {
    Slots slots = full_board(named);
    slots[1].bytes = 32 * kGiB;
    EXPECT_THAT(codes_of(milan_with(slots)), ElementsAre("unbalanced-memory"));
    slots[1].bytes = slots[2].bytes = 0;
    EXPECT_THAT(codes_of(milan_with(slots)), ElementsAre("empty-channels"));
    EXPECT_THAT(diagnose(milan_with(slots)).findings[0].evidence, HasSubstr("7 of the 8"));
  }
  Slots misplaced = full_board();
  std::swap(misplaced[1].bytes, misplaced[2].bytes);
  EXPECT_THAT(finding(diagnose(milan_with(misplaced)), "empty-channels").evidence,
              HasSubstr("Empty: DIMM_B."));
}

TEST(MemoryLayout, ASpeedUnderTheRatingIsAFindingOnlyIfNoModelExplainsIt) {
  const auto codes_at = [](std::uint64_t speed, std::uint64_t first_rating) {
    Slots slots = full_board();
    for (MemorySlot& slot : slots) slot.actual_speed = speed;
    slots[0].rated_speed = first_rating;
    return codes_of(milan_with(slots));
  };
  EXPECT_THAT(codes_at(2933, 3200), IsEmpty());
  EXPECT_THAT(codes_at(1600, 3200), IsEmpty()) << "that is the clock";
  EXPECT_THAT(codes_at(2933, 2933), IsEmpty());
  EXPECT_THAT(codes_at(2133, 3200), ElementsAre("slow-dimms"));
  EXPECT_THAT(codes_at(2667, 2666), ElementsAre("slow-dimms"));
}

TEST(MemoryLayout, OnlyOrdinaryModulesCountAndOnlyIfTheyAreAllThere) {
  const std::string table = smbios_table(full_board());
  const Slots one{{"X", "none", 16 * kMiB}};
  const auto layout_of = [](const std::string& bytes) {
    return milan_report({{"sys/firmware/dmi/tables/DMI", bytes}}).hosts[0].memory_layout;
  };
  EXPECT_EQ(
      layout_of(table + smbios_table(one, 0x09) + smbios_table(one, 0x1F, 0x1080)).value().modules,
      8U);
  EXPECT_FALSE(layout_of(table.substr(0, table.size() - 3)));
  EXPECT_FALSE(layout_of(smbios_table({{"A1", "none", 32 * kGiB}})));

  const testing::Scratch root;
  root.write("sys/firmware/dmi/tables/DMI", table);
  EXPECT_FALSE(read_memory_layout(root.path(), {.hypervisor = "KVM"}));
  EXPECT_FALSE(read_memory_layout(root.path(), {}).value().channels) << "the CPU is not known";
}

TEST(MemoryLayout, WithoutRootUdevOrEdacTell) {
  std::string udev = "I:1\nE:MEMORY_ARRAY_NUM_DEVICES=8\n";
  Texts edac;
  for (int i = 0; i < 8; ++i) {
    udev +=
        fmt::format("E:MEMORY_DEVICE_{0}_BANK_LOCATOR=P0 CHANNEL {0}\nE:MEMORY_DEVICE_{0}_{1}\n", i,
                    i < 6 ? "SIZE=34359738368" : "PRESENT=0");
    for (int rank = 0; rank < 2 && i < 6; ++rank) {
      const std::string folder =
          fmt::format("sys/devices/system/edac/mc/mc0/rank{}/", 8 * rank + i);
      edac.insert({{folder + "dimm_location", fmt::format("csrow {} channel {} \n", rank, i)},
                   {folder + "dimm_mem_type", "Registered-DDR4\n"},
                   {folder + "size", "16384\n"}});
    }
  }
  EXPECT_THAT(diagnose(milan_report({{"run/udev/data/+dmi:id", udev}})).findings.at(0).evidence,
              ::testing::ContainsRegex("6 of the 8.*Empty: P0 CHANNEL 6, P0 CHANNEL 7"));
  EXPECT_THAT(codes_of(milan_report(edac)), ElementsAre("empty-channels"));
  EXPECT_EQ(milan_report(edac).hosts[0].memory_layout.value().filled_channels, 6U);
}

TEST(MemoryLayout, TheChannelsSetAMinimumThatASlowCeilingCannotLower) {
  const auto copy_at = [](double rate, std::uint64_t threads) {
    Report report = milan_with(full_board());
    report.hosts[0].cores = report.hosts[0].cpus = 32;
    report.ranks.clear();
    Result& result = report.results[0];
    result.check = "memory";
    result.params = {{"op", "copy"}, {"threads", threads}};
    result.metrics = {{"measurements", std::uint64_t{2}}};
    result.rate = Rate{rate, "B/s"};
    result.ceiling->value = 1.1 * rate;
    record_memory_specification(report.hosts[0], result);
    return diagnose(report);
  };
  EXPECT_THAT(copy_at(150e9, 32).findings, IsEmpty());
  EXPECT_THAT(copy_at(20e9, 2).findings, IsEmpty());
  EXPECT_THAT(finding(copy_at(70e9, 32), "below-expected").evidence,
              HasSubstr("34% of the peak of the filled memory channels (205 GB/s)"));
  EXPECT_EQ(copy_at(20e9, 32).verdict, Verdict::kWarn) << "a memory policy could be the cause";
}

}  // namespace
}  // namespace assay

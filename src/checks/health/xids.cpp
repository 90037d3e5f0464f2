#include "checks/health/xids.hpp"

#include <array>

namespace assay::checks::health {

Xid xid_numbered(std::uint32_t number) {
  using enum XidAction;
  // The actions follow the "immediate action" column of NVIDIA's Xid catalog. Only what that asks
  // to reset, reboot or inspect can fail a GPU.
  static constexpr auto kXids = std::to_array<Xid>({
      {8, 8, kProgram, "work on the GPU timed out"},
      {11, 11, kProgram, "an invalid command stream"},
      {13, 13, kProgram, "an exception in a program's GPU code"},
      {25, 25, kProgram, "an invalid command stream"},
      {31, 31, kProgram, "a program used an invalid address"},
      {32, 32, kProgram, "an invalid command stream"},
      {37, 38, kNone, "an error in the driver's firmware"},
      {39, 41, kProgram, "an exception in a copy engine"},
      {43, 43, kProgram, "a program's work was stopped after its own error"},
      {44, 44, kNone, "a fault during a context switch"},
      {45, 45, kProgram, "a program's work was cleaned up, as after Ctrl-C"},
      {46, 46, kReset, "the GPU stopped processing"},
      {48, 48, kReset, "an uncorrectable ECC error"},
      {54, 54, kCables, "the card's power cable is not connected"},
      {60, 60, kProgram, "an exception in the video processor"},
      {62, 62, kReset, "a microcontroller in the GPU halted"},
      {63, 63, kWatch, "bad memory was marked for remapping or retirement"},
      {64, 64, kReturn, "bad memory could not be remapped or retired"},
      {66, 67, kNone, "an illegal access by the driver"},
      {68, 68, kProgram, "an exception in a video decoder"},
      {69, 69, kProgram, "an invalid command for the graphics engine"},
      {70, 72, kProgram, "an exception in a copy engine"},
      {74, 74, kReset, "an NVLink error"},
      {75, 77, kProgram, "an exception in a copy engine"},
      {78, 78, kWatch, "a virtual GPU did not start"},
      {79, 79, kReboot, "the GPU fell off the bus"},
      {80, 80, kProgram, "corrupted data was sent to the GPU"},
      {82, 84, kProgram, "an exception in an image or video decoder"},
      {85, 85, kProgram, "an exception in a copy engine"},
      {86, 86, kProgram, "an exception in the optical flow engine"},
      {88, 89, kProgram, "an exception in a video decoder"},
      {92, 92, kWatch, "a high rate of corrected ECC errors"},
      {93, 93, kNone, "the InfoROM has passed its limit of writes"},
      {94, 94, kWatch, "an uncorrectable ECC error that affected only one program"},
      {95, 95, kReset, "an uncorrectable ECC error that was not contained"},
      {96, 105, kProgram, "an exception in an image or video decoder"},
      {106, 107, kNone, "a test message"},
      {109, 109, kReset, "a context switch timed out"},
      {110, 110, kReset, "a security fault"},
      {119, 119, kReset, "the GPU's system processor (GSP) did not answer"},
      {120, 120, kReset, "an error in the GPU's system processor (GSP)"},
      {121, 121, kNone, "a corrected error on the link to the CPU"},
      {126, 135, kProgram, "an exception in a copy engine"},
      {136, 136, kReset, "an NVLink could not be trained"},
      {137, 137, kProgram, "an illegal access over NVLink"},
      {139, 139, kProgram, "an exception in the optical flow engine"},
      {140, 140, kReset, "an ECC error that the driver could not recover from"},
      {141, 141, kNone, "an error in CUDA's fast path"},
      {143, 143, kReset, "the GPU did not initialise"},
      {144, 150, kByText, "an NVLink error"},
      {151, 151, kReboot, "an encryption key could not be rotated"},
      {152, 153, kNone, "an error in the deep learning accelerator"},
      {154, 154, kByText, "the driver asked for a recovery action"},
      {155, 155, kReset, "an NVLink was taken down"},
      {156, 156, kReset, "a faulty unit was marked for retirement"},
      {157, 157, kWatch, "a faulty unit could not be retired"},
      {158, 158, kReset, "a fatal timeout"},
      {160, 160, kWatch, "a memory channel was marked for retirement"},
      {161, 161, kWatch, "a memory channel could not be retired"},
      {171, 172, kWatch, "details of an uncorrectable ECC error"},
  });
  for (const Xid& xid : kXids) {
    if (number >= xid.first && number <= xid.last) return xid;
  }
  return {number, number, kWatch, "see NVIDIA's Xid catalog"};
}

}  // namespace assay::checks::health

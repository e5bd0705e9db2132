#define VK_USE_PLATFORM_XLIB_KHR
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#include "drawing.h"
#include "shader.h"

#define TRY(call) ((call) >= 0 ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), exit(9)))
#define INFO(Type, TYPE, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##TYPE, __VA_ARGS__})

static VkDevice device;
static VkQueue queue;
static VkSwapchainKHR swapchain;
static VkFence fence;
static VkCommandBuffer heavy_commands;
static VkPipelineLayout layout;

#define MAKE_IMAGE(image, side)                                                                            \
  do {                                                                                                     \
    VkMemoryRequirements needs;                                                                            \
    VkDeviceMemory memory;                                                                                 \
    TRY(vkCreateImage(device,                                                                              \
                      INFO(ImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,              \
                           .format = VK_FORMAT_R8G8B8A8_UNORM, .extent = {side, side, 1}, .mipLevels = 1,  \
                           .arrayLayers = 1, .samples = 1,                                                 \
                           .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT),    \
                      NULL, &image));                                                                      \
    vkGetImageMemoryRequirements(device, image, &needs);                                                   \
    TRY(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size), \
                         NULL, &memory));                                                                  \
    TRY(vkBindImageMemory(device, image, memory, 0));                                                      \
  } while (0)

static void wait_for_fence(void) {
  TRY(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
  TRY(vkResetFences(device, 1, &fence));
}

static VkCommandBuffer begin_commands(void) {
  VkCommandBuffer commands;
  VkCommandPool pool;
  TRY(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, ), NULL, &pool));
  TRY(vkAllocateCommandBuffers(
      device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1),
      &commands));
  TRY(vkBeginCommandBuffer(commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, )));
  return commands;
}

static void record_heavy_commands(void) {
  VkImage small, large;
  MAKE_IMAGE(small, 64);
  MAKE_IMAGE(large, 1024);
  heavy_commands = begin_commands();
  VkImageSubresourceLayers colour = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
  VkImageBlit stretch = {colour, {{0, 0, 0}, {64, 64, 1}}, colour, {{0, 0, 0}, {1024, 1024, 1}}};
  for (int layer = 0; layer < 10; layer++) {
    vkCmdBlitImage(heavy_commands, small, VK_IMAGE_LAYOUT_GENERAL, large, VK_IMAGE_LAYOUT_GENERAL, 1, &stretch,
                   VK_FILTER_LINEAR);
  }
  TRY(vkEndCommandBuffer(heavy_commands));
}

void drawing_start(void) {
  Display *x11 = XOpenDisplay(NULL);
  Window window = XCreateSimpleWindow(x11, DefaultRootWindow(x11), 0, 0, 32, 32, 0, 0, 0);
  XMapWindow(x11, window);
  VkInstance instance;
  TRY(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .enabledExtensionCount = 2,
                            .pApplicationInfo = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1),
                            .ppEnabledExtensionNames = (const char *[]){"VK_KHR_surface", "VK_KHR_xlib_surface"}),
                       NULL, &instance));
  VkSurfaceKHR surface;
  TRY(vkCreateXlibSurfaceKHR(
      instance, INFO(XlibSurfaceCreateInfoKHR, XLIB_SURFACE_CREATE_INFO_KHR, .dpy = x11, .window = window), NULL, &surface));
  VkPhysicalDevice gpu;
  TRY(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
  TRY(vkCreateDevice(gpu,
                     INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                                    .pQueuePriorities = &(float){1}),
                          .enabledExtensionCount = 1, .ppEnabledExtensionNames = (const char *[]){"VK_KHR_swapchain"}),
                     NULL, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  TRY(vkCreateSwapchainKHR(
      device,
      INFO(SwapchainCreateInfoKHR, SWAPCHAIN_CREATE_INFO_KHR, .surface = surface, .minImageCount = 3,
           .imageFormat = VK_FORMAT_B8G8R8A8_UNORM, .imageExtent = {32, 32}, .imageArrayLayers = 1,
           .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
           .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR, .presentMode = VK_PRESENT_MODE_IMMEDIATE_KHR),
      NULL, &swapchain));
  TRY(vkCreateFence(device, INFO(FenceCreateInfo, FENCE_CREATE_INFO, ), NULL, &fence));
  TRY(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, ), NULL, &layout));
  record_heavy_commands();
}

void drawing_present(void) {
  uint32_t image;
  TRY(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, VK_NULL_HANDLE, fence, &image));
  wait_for_fence();
  TRY(vkQueuePresentKHR(
      queue, INFO(PresentInfoKHR, PRESENT_INFO_KHR, .swapchainCount = 1, .pSwapchains = &swapchain, .pImageIndices = &image)));
}

void drawing_heavy(void) {
  TRY(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &heavy_commands), fence));
  wait_for_fence();
}

static VkPipeline new_pipeline(void) {
  static int number;
  number++;
  VkShaderModule module;
  TRY(vkCreateShaderModule(
      device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = sizeof shader, .pCode = shader), NULL, &module));
  VkSpecializationInfo constants = {1, &(VkSpecializationMapEntry){0, 0, sizeof number}, sizeof number, &number};
  VkPipelineShaderStageCreateInfo *stage =
      INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
           .module = module, .pName = "main", .pSpecializationInfo = &constants);
  VkPipeline pipeline;
  TRY(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1,
                               INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *stage, .layout = layout),
                               NULL, &pipeline));
  return pipeline;
}

void drawing_compile(void) { new_pipeline(); }

void drawing_shade(void) {
  static VkCommandBuffer commands;
  if (!commands) {
    commands = begin_commands();
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, new_pipeline());
    vkCmdDispatch(commands, 2000, 1, 1);
    TRY(vkEndCommandBuffer(commands));
  }
  TRY(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
  TRY(vkQueueWaitIdle(queue));
}

__attribute__((noipa)) static void make_atlas(void) {
  VkImage image;
  MAKE_IMAGE(image, 512);
}

__attribute__((noipa)) static void make_shadow_map(void) {
  VkImage image;
  MAKE_IMAGE(image, 512);
}

void drawing_leak(void) {
  make_atlas(), make_atlas(), make_shadow_map();
  drawing_present();
  vkDestroySwapchainKHR(device, swapchain, NULL);
  vkDestroyDevice(device, NULL);
}
